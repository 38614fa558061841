#pragma once

#include <cstdint>

#include "kernels/epilogue.h"
#include "octavo/tensor.h"

namespace octavo {

/// A multiply and add for each channel of 8-bit data, which is what batch norm comes to:
///
///   v = fma(multiplier[c], code - source_zero_point, offset[c])
///   output = clamp(rne(v) + output_zero_point), or v itself in float32
///
/// The data lies as (outer, channels, inner), so channels last is `inner` = 1.
struct ChannelAffine {
  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;
  const float* multiplier = nullptr;
  const float* offset = nullptr;
  /// If there are any, a negative v is first multiplied by its channel's slope.
  const float* slope = nullptr;
  /// If there is one, v first goes through this swish or hard swish, and is then multiplied by its
  /// channel's gain.
  const EpilogueStep* swish = nullptr;
  const float* gain = nullptr;
  /// Raises a negative v to 0.
  bool relu = false;
  /// uint8 or int8.
  DType source_type = DType::kUInt8;
  int32_t source_zero_point = 0;
  /// uint8, int8 or float32.
  DType output_type = DType::kUInt8;
  int32_t output_zero_point = 0;
};

/// Vectorized and threaded. An 8-bit output may be the source's buffer.
void ApplyChannelAffine(const ChannelAffine& affine, const void* source, void* output);

}  // namespace octavo
