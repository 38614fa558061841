#pragma once

#include <cstdint>
#include <optional>

#include "octavo/tensor.h"

namespace octavo::affine {

/// The lowest and the highest code.
struct Limits {
  int32_t min = 0;
  int32_t max = 255;
  bool operator==(const Limits&) const = default;
};

/// One scale and zero point for a whole tensor, or one of each for every index along an axis.
struct OCTAVO_API QParams {
  /// Positive and finite.
  Tensor scale;
  /// An integer type is added after rounding. A float type may hold fractions, and is added before.
  Tensor zero_point;
  /// A negative one counts from the end.
  std::optional<int> axis;

  static QParams PerTensor(double scale, int32_t zero_point);
};

struct QuantizedTensor {
  /// uint8 or int8.
  Tensor codes;
  QParams params;
};

/// clamp(round(x * (1 / scale)) + zero_point), for float32 `x`. Ties go to even, and NaN gets the
/// lowest code.
OCTAVO_API QuantizedTensor Quantize(const Tensor& x, const QParams& params, DType dtype);
/// (code - zero_point) * scale, as float32.
OCTAVO_API Tensor Dequantize(const QuantizedTensor& x);

}  // namespace octavo::affine
