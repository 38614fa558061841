#pragma once

#include <array>
#include <cstdint>

#include "core/range.h"

namespace octavo {

/// A function of one 8-bit value, as its results for each stored byte.
using ByteTable = std::array<uint8_t, 256>;
using RealTable = std::array<float, 256>;

/// The real value of each byte.
RealTable RealValues(const Encoding& encoding);
ByteTable Rounded(const RealTable& table, const Encoding& encoding);

/// Maps `rows` dense rows of `width` bytes to rows that lie `output_stride` apart. Both are
/// threaded, and the first may work in place.
void LookUp(const ByteTable& table, const uint8_t* source, uint8_t* output, int64_t rows,
            int64_t width, int64_t output_stride);
void LookUp(const RealTable& table, const uint8_t* source, float* output, int64_t count);

}  // namespace octavo
