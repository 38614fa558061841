#include "core/range.h"

#include <limits>

#include "core/check.h"

namespace octavo {
namespace {

/// For an empty range. The product of two such scales, and its inverse, are still normal floats.
constexpr float kSmallestScale = 0x1p-60F;

}  // namespace

QuantParams ToQuantParams(Range range, DType dtype) {
  OCTAVO_REQUIRE(std::isfinite(range.min) && std::isfinite(range.max), "the range [", range.min,
                 ", ", range.max, "] is not finite");
  OCTAVO_REQUIRE(range.min <= range.max, "the range [", range.min, ", ", range.max,
                 "] ends before it begins");
  const float low = std::min(range.min, 0.0F);
  const float high = std::max(range.max, 0.0F);
  switch (dtype) {
    case DType::kUInt8: {
      const float width = high - low;
      const float step = std::isfinite(width) ? width / 255 : high / 255 - low / 255;
      const float scale = std::max(step, kSmallestScale);
      return {scale, static_cast<int32_t>(std::nearbyint(-low / scale))};
    }
    case DType::kInt8:
      return {std::max(std::max(-low, high) / 127, kSmallestScale), 0};
    case DType::kInt32: {
      constexpr auto kSteps = static_cast<float>(std::numeric_limits<int32_t>::max());
      return {std::max(std::max(-low, high) / kSteps, kSmallestScale * kSmallestScale), 0};
    }
    default:
      Fail("quantized data is uint8, int8 or int32, not ", dtype);
  }
}

Encoding ExplicitEncoding(DType dtype, QuantParams params) {
  OCTAVO_REQUIRE(std::isfinite(params.scale) && params.scale > 0, "the scale ", params.scale,
                 " is not positive and finite");
  OCTAVO_REQUIRE(params.zero_point >= LowestCode(dtype) && params.zero_point <= HighestCode(dtype),
                 "the zero point ", params.zero_point, " does not fit ", dtype);
  const auto real = [&](int32_t code) {
    return static_cast<float>(code - params.zero_point) * params.scale;
  };
  return {dtype, {real(LowestCode(dtype)), real(HighestCode(dtype))}, params};
}

}  // namespace octavo
