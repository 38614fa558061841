#pragma once

#include <exception>
#include <string>

#include "core/text.h"
#include "octavo/error.h"

namespace octavo {

[[noreturn]] void ThrowError(const std::string& message);

/// Throws an Error made of the pieces.
template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(const Pieces&... pieces) {
  ThrowError(Cat(pieces...));
}

/// Inside a catch block: throws the current exception again as the Error "<context>: <cause>".
[[noreturn]] void RethrowWithContext(const std::string& context);

/// Runs `work`. Any failure in it, a library's too, becomes an Error that starts with `context`.
template <class Work>
decltype(auto) WithContext(const std::string& context, Work&& work) {
  try {
    return work();
  } catch (const std::exception&) {
    RethrowWithContext(context);
  }
}

}  // namespace octavo

/// A macro, so that the message is built only on failure.
#define OCTAVO_REQUIRE(condition, ...) ((condition) ? void() : ::octavo::Fail(__VA_ARGS__))
