#include "kernels/affine/checks.h"

#include <cmath>

#include "core/dtype.h"
#include "core/range.h"

namespace octavo::affine {
namespace {

Tensor OneForEachChannel(const Tensor& values, const char* what, int64_t channels,
                         std::optional<int> axis) {
  if (axis) {
    OCTAVO_REQUIRE(values.shape() == Shape{channels}, "axis ", *axis, " needs a ", what,
                   " of shape ", Shape{channels}, ", got ", values.shape());
  } else {
    OCTAVO_REQUIRE(values.size() == 1, "expected one ", what, " for the whole tensor, got shape ",
                   values.shape());
  }
  return values.As(DType::kFloat32);
}

}  // namespace

QParams QParams::PerTensor(double scale, int32_t zero_point) {
  return {Tensor(Shape{}, std::vector{scale}), Tensor(Shape{}, std::vector{zero_point})};
}

std::string DescribeLimits(Limits limits) { return Cat("[", limits.min, ", ", limits.max, "]"); }

Limits LimitsOf(DType dtype) {
  OCTAVO_REQUIRE(Is8Bit(dtype), "codes are uint8 or int8, not ", dtype);
  return {LowestCode(dtype), HighestCode(dtype)};
}

void CheckLimits(Limits limits) {
  OCTAVO_REQUIRE(limits.min <= limits.max, "quant_min ", limits.min, " is above quant_max ",
                 limits.max);
}

void CheckLimitsFit(Limits limits, DType dtype) {
  const Limits widest = LimitsOf(dtype);
  OCTAVO_REQUIRE(limits.min >= widest.min && limits.max <= widest.max, "the limits ",
                 DescribeLimits(limits), " do not fit ", dtype);
}

void CheckRealType(DType dtype) {
  OCTAVO_REQUIRE(IsFloat(dtype) && dtype != DType::kBFloat16,
                 "fake quantization takes float16, float32 or float64, not ", dtype);
}

void CheckScales(std::span<const float> scales) {
  for (const float scale : scales) {
    OCTAVO_REQUIRE(scale > 0 && std::isnormal(scale), "the scale ", scale,
                   " is not a positive, normal float32");
  }
}

void CheckZeroPoints(std::span<const float> zero_points, bool were_integers, Limits limits) {
  constexpr float kFirstInexactInteger = 0x1p24F;
  for (const double zero_point : zero_points) {
    OCTAVO_REQUIRE(std::abs(zero_point) < kFirstInexactInteger, "the zero point ", zero_point,
                   " is not a number between -2^24 and 2^24");
    OCTAVO_REQUIRE(!were_integers || (zero_point >= limits.min && zero_point <= limits.max),
                   "the zero point ", zero_point, " lies outside ", DescribeLimits(limits));
  }
}

bool IsFractional(DType zero_point_type, std::span<const float> zero_points, bool per_channel) {
  return IsFloat(zero_point_type) && (per_channel || zero_points[0] != std::trunc(zero_points[0]));
}

CheckedParams::CheckedParams(const QParams& params, const Shape& shape, Limits limits)
    : split(AxisSplit::Of(shape, params.axis)),
      scale(OneForEachChannel(params.scale, "scale", split.channels, params.axis)),
      zero_point(OneForEachChannel(params.zero_point, "zero point", split.channels, params.axis)) {
  const DType given_type = params.zero_point.dtype();
  CheckLimits(limits);
  CheckScales(scale.values<float>());
  CheckZeroPoints(zero_point.values<float>(), !IsFloat(given_type), limits);
  fractional = IsFractional(given_type, zero_point.values<float>(), params.axis.has_value());
}

}  // namespace octavo::affine
