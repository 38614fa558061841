#pragma once

#include <cstdint>

namespace octavo {

// Far above real use, so that a damaged header is refused before it is believed.
inline constexpr int kMaxRank = 32;
inline constexpr int64_t kMaxElements = int64_t{1} << 33;
inline constexpr int64_t kMaxNodes = 2'000'000;
inline constexpr int kMaxNodeInputs = 65'536;

}  // namespace octavo
