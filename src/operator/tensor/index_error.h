#pragma once

#include <cstdint>

#include "graph/node.h"

namespace octavo {

/// Throws for an entry of `indices` that lies outside an axis, and names the model's inputs that it
/// comes from.
[[noreturn]] void FailForIndex(int64_t index, int64_t length, const Value& indices);

}  // namespace octavo
