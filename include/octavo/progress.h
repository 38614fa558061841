#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace octavo {

/// Told of long work, always on the thread that started it. `total` is 0 if it is not known.
/// An exception thrown here stops the work and reaches the caller.
using ProgressCallback = std::function<void(std::string_view stage, int64_t done, int64_t total)>;

}  // namespace octavo
