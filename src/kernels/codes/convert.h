#pragma once

#include <cstdint>

#include "octavo/tensor.h"

namespace octavo {

// Conversions between float32 and codes, where `dtype` is uint8 or int8. All are vectorized, and
// threaded unless the work is small or the caller is in a parallel loop.

/// clamp(rne((x + offset) * (1 / scale)) + zero_point), bit for bit as QuantizeValue.
/// Returns whether a value was NaN.
bool QuantizeValues(const float* values, void* codes, int64_t count, DType dtype,
                    QuantParams params, float offset = 0);
/// The same, from plain values of this shape to codes that lie channels last.
bool QuantizeToChannelsLast(const float* values, void* codes, const Shape& shape, DType dtype,
                            QuantParams params, float offset = 0);
/// float(code - zero_point) * scale
void DequantizeValues(const void* codes, float* values, int64_t count, DType dtype,
                      QuantParams params);
bool HasNan(const float* values, int64_t count);
/// The least and greatest value, or zeros if there is none. Throws if a value is NaN or infinite.
Range FindExtremes(const float* values, int64_t count);

}  // namespace octavo
