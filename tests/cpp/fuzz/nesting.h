#pragma once

#include <string_view>

namespace octavo {

/// The letters of a script. They add 1, negate, take the larger of the value and what the enclosing
/// body began with, open a branch, open a loop, and close either.
inline constexpr std::string_view kNestingLetters = "+-^?@)";

/// Makes an ONNX model of nested branches and loops from a script. It is run, written, read and run
/// again, and a result other than the script's own is a std::logic_error.
void FuzzNesting(std::string_view script);

}  // namespace octavo
