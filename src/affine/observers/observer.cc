#include "octavo/affine/observer.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "kernels/affine/checks.h"

namespace octavo::affine {
namespace {

Limits LimitsInUse(const ObserverOptions& options) {
  const Limits limits = options.limits.value_or(LimitsOf(options.dtype));
  OCTAVO_REQUIRE(limits.min <= 0 && limits.max >= 0 && limits.min < limits.max, "the limits ",
                 DescribeLimits(limits), " must hold 0 and at least one other code");
  if (!options.reduce_range) return limits;
  const Limits halved{limits.min >> 1, limits.max >> 1};
  OCTAVO_REQUIRE(halved.min < halved.max, "reduce_range leaves only one code of ",
                 DescribeLimits(limits));
  return halved;
}

}  // namespace

Observer::Observer(const ObserverOptions& options)
    : options_(options), limits_(LimitsInUse(options)) {
  OCTAVO_REQUIRE(options.eps > 0 && std::isnormal(options.eps), "eps ", options.eps,
                 " is not a positive, normal float32");
}

QuantParams Observer::QParamsFor(Range range) const {
  OCTAVO_REQUIRE(std::isfinite(range.min) && std::isfinite(range.max) && range.min <= range.max,
                 "the range [", range.min, ", ", range.max, "] is not finite and in order");
  const float low = std::min(range.min, 0.0F);
  const float high = std::max(range.max, 0.0F);
  const auto steps = static_cast<float>(int64_t{limits_.max} - limits_.min);

  if (options_.scheme == Scheme::kSymmetric) {
    const float scale = std::max(std::max(-low, high) / (steps / 2), options_.eps);
    if (options_.dtype == DType::kInt8) return {scale, 0};
    // PyTorch takes the middle of custom limits downward, and that of the type's own upward.
    return {scale, (limits_.min + limits_.max + (options_.limits ? 0 : 1)) >> 1};
  }
  const float step = std::isfinite(high - low) ? (high - low) / steps : high / steps - low / steps;
  const float scale = std::max(step, options_.eps);
  const double zero_point = limits_.min - double{std::nearbyint(low / scale)};
  return {scale, static_cast<int32_t>(std::clamp<double>(zero_point, limits_.min, limits_.max))};
}

}  // namespace octavo::affine
