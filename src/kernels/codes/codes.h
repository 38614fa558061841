#pragma once

#include <cstdint>

#include "octavo/tensor.h"

namespace octavo {

/// Kernels treat both 8-bit types as unsigned bytes. An int8 code plus 128 is its bits xor this.
constexpr uint8_t SignFlip(DType dtype) { return dtype == DType::kInt8 ? 0x80 : 0; }

/// A code of either type on the unsigned scale.
constexpr int32_t Unsigned(int32_t code, DType dtype) { return code + SignFlip(dtype); }

/// The code that a stored byte holds.
constexpr int32_t CodeOf(uint8_t byte, DType dtype) {
  return (byte ^ SignFlip(dtype)) - SignFlip(dtype);
}

/// Below this many elements, waking a second thread costs more than it saves.
inline constexpr int64_t kCodesPerThread = 1 << 15;

}  // namespace octavo
