#pragma once

// Changes that keep a file's syntax. Random bytes seldom get past JSON or protobuf to an operator.

#include <random>
#include <string>
#include <string_view>

namespace octavo {

/// Replaces one number, operator, type or choice in a graph's JSON.
std::string MutateSymbol(std::string_view json, std::minstd_rand& random);

/// Changes, drops or repeats one field, at any depth, of a message in protobuf's wire format.
std::string MutateMessage(std::string_view message, std::minstd_rand& random);

}  // namespace octavo
