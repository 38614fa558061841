#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "octavo/tensor.h"

namespace octavo {

/// From here down a number is no data, but a mask or padding: -inf, or about the lowest float.
inline constexpr float kSentinel = -1e30F;

/// How the codes of a quantized value map to real numbers.
struct Encoding {
  DType dtype = DType::kUInt8;
  Range range;
  /// Wins over the range, since a scale does not survive the trip through one.
  std::optional<QuantParams> explicit_params;

  QuantParams params() const {
    return explicit_params ? *explicit_params : ToQuantParams(range, dtype);
  }
  bool operator==(const Encoding&) const = default;
};

/// An explicit scale and zero point, with the range that they span.
Encoding ExplicitEncoding(DType dtype, QuantParams params);

constexpr int32_t LowestCode(DType dtype) { return dtype == DType::kInt8 ? -128 : 0; }
constexpr int32_t HighestCode(DType dtype) { return dtype == DType::kInt8 ? 127 : 255; }

/// The 8-bit code of a value: round half to even, add the zero point, saturate. NaN gives the
/// lowest.
inline int32_t QuantizeValue(float value, QuantParams params, DType dtype) {
  const float code =
      std::nearbyint(value * (1.0F / params.scale)) + static_cast<float>(params.zero_point);
  return static_cast<int32_t>(std::min(static_cast<float>(HighestCode(dtype)),
                                       std::max(static_cast<float>(LowestCode(dtype)), code)));
}

inline Range Union(Range a, Range b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

}  // namespace octavo
