#pragma once

#include <cstdint>

#include "octavo/tensor.h"

namespace octavo {

/// The sum or product of two operands a and b, each less its zero point:
///
///   v = fma(a, a_factor, b * b_factor), or v = a * (b * b_factor)
///   output = rne(clamp(v, low, high)) + output_zero_point, or the clamped v itself in float32
struct Combination {
  bool multiplies = false;
  float a_factor = 1;
  float b_factor = 1;
  float low = 0;
  float high = 0;
  DType output_type = DType::kUInt8;
  int32_t output_zero_point = 0;
};

struct CombinedOperand {
  const void* data = nullptr;
  /// uint8, int8 or float32.
  DType dtype = DType::kUInt8;
  int32_t zero_point = 0;
  /// Elements from one value to the next.
  int64_t step = 1;

  /// Value `index`, less the zero point.
  float operator[](int64_t index) const;
};

/// On the calling thread. The output may be the buffer of an operand of its element size.
void Combine(const Combination& combination, const CombinedOperand& a, const CombinedOperand& b,
             void* output, int64_t count);

}  // namespace octavo
