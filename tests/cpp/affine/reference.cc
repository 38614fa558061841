#include "affine/reference.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/shape.h"
#include "support/testing.h"

namespace octavo::affine {
namespace {

double Round(double value, RoundMode mode) {
  const double below = std::floor(value);
  if (value - below != 0.5) return std::round(value);
  switch (mode) {
    case RoundMode::kHalfEven:
      return std::fmod(below, 2) == 0 ? below : below + 1;
    case RoundMode::kHalfUp:
      return below + 1;
    case RoundMode::kHalfDown:
      return std::trunc(value);
    case RoundMode::kStdRound:
      break;
  }
  return std::round(value);
}

}  // namespace

QParams RandomParams(const Shape& shape, std::optional<int> axis, Limits limits, bool fractional) {
  const Shape channels{axis ? shape[NormalizeAxis(*axis, Rank(shape))] : 1};
  const Tensor zero_point = RandomFloats(channels, 2, std::max<float>(limits.min, -1000),
                                         std::min<float>(limits.max, 1000));
  return {RandomFloats(channels, 1, 0.01F, 0.3F),
          fractional ? zero_point : zero_point.As(DType::kInt32), axis};
}

int64_t ChannelOf(int64_t index, const Shape& shape, std::optional<int> axis) {
  if (!axis) return 0;
  const int at = NormalizeAxis(*axis, Rank(shape));
  for (int i = Rank(shape) - 1; i > at; --i) index /= shape[i];
  return index % shape[at];
}

Tensor NearTies(const Shape& shape, const QParams& params, Limits limits) {
  const std::vector<float> scales = Floats(params.scale);
  const std::vector<float> zero_points = Floats(params.zero_point);
  const float margin = (static_cast<float>(limits.max) - limits.min) / 8;
  Tensor x = RandomFloats(shape, 3, limits.min - margin, limits.max + margin);
  const std::span<float> values = x.values<float>();
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t c = ChannelOf(i, shape, params.axis);
    const float tie = (std::floor(values[i]) + 0.5F - zero_points[c]) * scales[c];
    values[i] = i % 3 == 0 ? tie : std::nextafter(tie, i % 3 == 1 ? INFINITY : -INFINITY);
  }
  return x;
}

Masked ReferenceFakeQuantize(const Tensor& x, const QParams& params, Limits limits,
                             RoundMode mode) {
  const std::vector<float> scales = Floats(params.scale);
  const std::vector<float> zero_points = Floats(params.zero_point);
  const bool is_double = x.dtype() == DType::kFloat64;
  Tensor y = x.As(DType::kFloat64).Clone();
  Tensor mask(DType::kBool, x.shape());
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t c = ChannelOf(i, x.shape(), params.axis);
    const float r = 1 / scales[c];
    const float z = zero_points[c];
    double& value = y.values<double>()[i];
    double code = 0;
    if (IsFloat(params.zero_point.dtype())) {
      code = Round(is_double ? static_cast<float>(std::fma(value, double{r}, double{z}))
                             : std::fma(static_cast<float>(value), r, z),
                   mode);
    } else if (is_double) {
      code = Round(value * r, mode) + z;
    } else {
      code = static_cast<float>(Round(static_cast<float>(value) * r, mode)) + z;
    }
    mask.values<bool>()[i] = code >= limits.min && code <= limits.max;
    value = (std::clamp<double>(code + 0.0, limits.min, limits.max) - z) * scales[c];
  }
  return {is_double ? y : y.As(DType::kFloat32).As(x.dtype()), mask};
}

}  // namespace octavo::affine
