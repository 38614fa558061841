#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/advice.h"
#include "cli/arguments.h"
#include "cli/terminal.h"

int main(int count, char** words) {
  using namespace octavo::cli;
  // Passing a limit on file size is then an error like any other, and leaves no part of a file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const std::optional<Arguments> arguments = ParseCommandLine(count, words);
    // That command has it in its report.
    if (arguments && arguments->command != QuantizeCommand) {
      const octavo::Preprocess usual;
      WarnOfScale(octavo::Preprocess{.mean = arguments->image.mean.value_or(usual.mean),
                                     .std = arguments->image.std.value_or(usual.std)});
    }
    const int status = arguments ? arguments->command(*arguments) : kSuccess;
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    Complain("cannot write to standard output");
  } catch (const UsageError& error) {
    Complain(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    Complain("out of memory");
  } catch (const std::exception& error) {
    Complain(WithFlagNames(error.what()));
  }
  return kBadInput;
}
