#include "octavo/affine/fake_quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dtype.h"
#include "kernels/affine/checks.h"
#include "kernels/affine/fake_quantize_kernel.h"

namespace octavo::affine {
namespace {

/// Fills in the job's input and outputs, and runs it.
Masked Apply(const Tensor& x, FakeQuantizeJob job, bool wants_mask) {
  CheckRealType(x.dtype());
  Masked result{Tensor::Uninitialized(x.dtype(), x.shape())};
  if (wants_mask) result.mask = Tensor::Uninitialized(DType::kBool, x.shape());
  job.dtype = x.dtype();
  job.x = x.data();
  job.y = result.values.data();
  job.mask = static_cast<bool*>(result.mask.data());
  RunFakeQuantize(job);
  return result;
}

Masked ApplyAffine(const Tensor& x, const QParams& params, Limits limits, RoundMode round_mode,
                   bool wants_mask) {
  const CheckedParams checked(params, x.shape(), limits);
  return Apply(
      x,
      {.split = checked.split,
       .scale = checked.scale.values<float>().data(),
       .zero_point = checked.zero_point.values<float>().data(),
       .limits = limits,
       .round_mode = round_mode,
       .formula = checked.fractional ? Formula::kFractionalZeroPoint : Formula::kIntegerZeroPoint},
      wants_mask);
}

Limits AmaxLimits(const AmaxOptions& options) {
  const int64_t magnitude_bits = int64_t{options.num_bits} - (options.is_unsigned ? 0 : 1);
  OCTAVO_REQUIRE(magnitude_bits >= 1 && magnitude_bits <= 31, "num_bits must be ",
                 options.is_unsigned ? "1 to 31 if unsigned" : "2 to 32", ", got ",
                 options.num_bits);
  const auto bound = static_cast<int32_t>((int64_t{1} << magnitude_bits) - 1);
  if (options.is_unsigned) return {0, bound};
  return {options.narrow_range && !options.native ? -bound : -bound - 1, bound};
}

/// The axis of `shape` along which amax varies when the two are broadcast, if it does.
std::optional<int> AmaxAxis(const Shape& amax, const Shape& shape) {
  std::optional<int> axis;
  for (int i = 0; i < Rank(amax); ++i) {
    if (amax[i] == 1) continue;
    OCTAVO_REQUIRE(!axis, "amax may have one dimension longer than 1, got shape ", amax);
    axis = i + Rank(shape) - Rank(amax);
    OCTAVO_REQUIRE(*axis >= 0 && shape[*axis] == amax[i], "amax of shape ", amax,
                   " does not broadcast against ", shape);
  }
  return axis;
}

void RequireNoNegative(const Tensor& x) {
  const Tensor floats = x.As(DType::kFloat32);
  for (const float value : floats.values<float>()) {
    OCTAVO_REQUIRE(!(value < 0), "unsigned quantization got the negative value ", value);
  }
}

}  // namespace

Tensor FakeQuantizeAffine(const Tensor& x, const QParams& params, Limits limits,
                          RoundMode round_mode) {
  return ApplyAffine(x, params, limits, round_mode, /*wants_mask=*/false).values;
}

Masked FakeQuantizeAffineMasked(const Tensor& x, const QParams& params, Limits limits,
                                RoundMode round_mode) {
  return ApplyAffine(x, params, limits, round_mode, /*wants_mask=*/true);
}

Masked FakeQuantizeAmax(const Tensor& x, const Tensor& amax, const AmaxOptions& options) {
  const Limits limits = AmaxLimits(options);
  const std::optional<int> axis = AmaxAxis(amax.shape(), x.shape());
  Tensor bounds = amax.As(DType::kFloat32).Reshaped({amax.size()}).Clone();
  for (const float bound : bounds.values<float>()) {
    OCTAVO_REQUIRE(bound >= 0 && std::isfinite(bound), "amax ", bound,
                   " is negative or not finite");
  }
  if (options.native) {
    for (float& bound : bounds.values<float>()) {
      bound = std::max(bound / static_cast<float>(limits.max), std::numeric_limits<float>::min());
    }
    const QParams params{bounds, Tensor(DType::kInt32, bounds.shape()), axis};
    return FakeQuantizeAffineMasked(x, params, limits, options.round_mode);
  }
  if (options.is_unsigned) RequireNoNegative(x);
  const Tensor zeros(DType::kFloat32, bounds.shape());
  return Apply(x,
               {.split = AxisSplit::Of(x.shape(), axis),
                .scale = bounds.values<float>().data(),
                .zero_point = zeros.values<float>().data(),
                .limits = limits,
                .round_mode = options.round_mode,
                .formula = Formula::kAmax},
               /*wants_mask=*/true);
}

}  // namespace octavo::affine
