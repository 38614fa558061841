#include "core/check.h"

#include <new>

namespace octavo {

void ThrowError(const std::string& message) { throw Error(Printable(message)); }

void RethrowWithContext(const std::string& context) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    Fail(context, ": out of memory");
  } catch (const std::exception& error) {
    // Libraries append stack traces.
    const std::string_view cause = error.what();
    Fail(context, ": ", cause.substr(0, cause.find('\n')));
  }
}

}  // namespace octavo
