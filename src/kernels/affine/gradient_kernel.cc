#include "kernels/affine/gradient_kernel.h"

#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/affine/gradient_kernel.cc"
#include <hwy/foreach_target.h>

// Must follow foreach_target.h.
#include "kernels/affine/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::affine::HWY_NAMESPACE {
namespace {

template <class D>
HWY_INLINE void AddInto(hn::Vec<D> terms, D d, double* sums, size_t left) {
  StoreUpTo(hn::Add(LoadUpTo(d, sums, left), terms), d, sums, left);
}

void AddRunGradients(const GradientJob& job, Run run, double* scale_sums, double* zero_point_sums) {
  const hn::ScalableTag<double> dd;
  const hn::Rebind<float, decltype(dd)> df;
  const auto one = hn::Set(df, 1);
  const auto lowest = hn::Set(df, static_cast<float>(job.limits.min));
  const auto highest = hn::Set(df, static_cast<float>(job.limits.max));
  const auto factor = hn::Set(df, job.grad_factor);
  auto scale = hn::Set(df, job.scale[run.channel]);
  auto zero_point = hn::Set(df, job.zero_point[run.channel]);
  auto inverse = hn::Div(one, scale);
  auto scale_sum = hn::Zero(dd);
  auto zero_point_sum = hn::Zero(dd);

  for (int64_t i = 0; i < run.count; i += hn::Lanes(df)) {
    const size_t left = run.count - i;
    if (run.crosses_channels) {
      scale = LoadUpTo(df, job.scale + run.channel + i, left);
      zero_point = LoadUpTo(df, job.zero_point + run.channel + i, left);
      inverse = hn::Div(one, scale);
    }
    // Lanes past the end have a zero gradient, and so add nothing.
    const auto grad = LoadUpTo(df, job.grad + run.offset + i, left);
    const auto x = LoadUpTo(df, job.x + run.offset + i, left);
    const auto code = hn::Round(FusedMulAdd(df, x, inverse, zero_point));
    const auto reaches_lowest = hn::Ge(code, lowest);
    const auto inside = hn::And(reaches_lowest, hn::Le(code, highest));
    const auto clamped = hn::IfThenElse(reaches_lowest, hn::Min(code, highest), lowest);
    const auto steps = hn::Sub(clamped, zero_point);
    const auto error = FusedMulAdd(df, steps, scale, hn::Neg(x));

    const auto by_scale =
        hn::IfThenElse(inside, hn::Mul(hn::Mul(grad, error), inverse), hn::Mul(grad, steps));
    const auto by_zero_point = hn::IfThenZeroElse(inside, hn::Mul(hn::Neg(grad), scale));
    const auto scale_terms = hn::PromoteTo(dd, hn::Mul(by_scale, factor));
    const auto zero_point_terms = hn::PromoteTo(dd, hn::Mul(by_zero_point, factor));
    StoreUpTo(hn::IfThenElseZero(inside, grad), df, job.grad_x + run.offset + i, left);
    if (run.crosses_channels) {
      AddInto(scale_terms, dd, scale_sums + run.channel + i, left);
      AddInto(zero_point_terms, dd, zero_point_sums + run.channel + i, left);
    } else {
      scale_sum = hn::Add(scale_sum, scale_terms);
      zero_point_sum = hn::Add(zero_point_sum, zero_point_terms);
    }
  }
  scale_sums[run.channel] += hn::ReduceSum(dd, scale_sum);
  zero_point_sums[run.channel] += hn::ReduceSum(dd, zero_point_sum);
}

}  // namespace
}  // namespace octavo::affine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::affine {

HWY_EXPORT(AddRunGradients);

void AddGradients(const GradientJob& job, Run run, double* scale_sums, double* zero_point_sums) {
  OCTAVO_DISPATCH(AddRunGradients)(job, run, scale_sums, zero_point_sums);
}

}  // namespace octavo::affine
#endif
