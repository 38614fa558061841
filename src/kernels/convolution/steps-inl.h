#if defined(OCTAVO_KERNELS_STEPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_STEPS_INL_H_
#undef OCTAVO_KERNELS_STEPS_INL_H_
#else
#define OCTAVO_KERNELS_STEPS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/convolution/gates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// Replaces the sums of one vector of channels by the floats of any formula, a step at a time.
HWY_NOINLINE void ApplySteps(const Output& output, const Strip& shared, int vector) {
  const Strip strip = shared;
  const OutputFormula& formula = *output.formula;
  int32_t* const sums = strip.sums + vector * kLanes;
  const auto of_channels = [&](const std::vector<float>& array) HWY_ATTR {
    return hn::LoadU(kFloat, &array[strip.channel + vector * kLanes]);
  };
  const auto set_each = [&](const auto& function) HWY_ATTR __attribute__((always_inline)) {
    for (int64_t pixel = 0; pixel < strip.pixels; ++pixel) {
      int32_t* place = sums + pixel * strip.pitch;
      const Floats value = function(hn::BitCast(kFloat, hn::Load(kInt32, place)), pixel);
      hn::Store(hn::BitCast(kInt32, value), kInt32, place);
    }
  };
#define OCTAVO_SET_EACH(expression)                               \
  set_each([&](Floats x, [[maybe_unused]] int64_t pixel) HWY_ATTR \
           __attribute__((always_inline)) { return expression; })

  const Floats multiplier = of_channels(formula.multiplier);
  const Floats bias = of_channels(formula.bias);
  OCTAVO_SET_EACH(
      hn::Add(hn::Mul(hn::ConvertTo(kFloat, hn::BitCast(kInt32, x)), multiplier), bias));
  for (const EpilogueStep& step : formula.steps) {
    Floats alpha = Splat(step.alpha);
    const Floats beta = Splat(step.beta);
    const Floats log2e = Splat(-std::numbers::log2e_v<float>);
    switch (step.kind) {
      case StepKind::kAdd: {
        const hn::Rebind<uint8_t, decltype(kInt32)> bytes;
        const Sums flip = hn::Set(kInt32, output.signed_addend ? 0x80 : 0);
        const Sums zero_point = hn::Add(hn::Set(kInt32, formula.addend_zero_point), flip);
        const Floats scale = Splat(formula.addend_scale);
        const auto steps = [&](int64_t pixel) HWY_ATTR __attribute__((always_inline)) {
          const auto codes =
              hn::LoadU(bytes, strip.addend + pixel * strip.addend_stride + vector * kLanes);
          return hn::Sub(hn::Xor(hn::PromoteTo(kInt32, codes), flip), zero_point);
        };
        OCTAVO_SET_EACH(hn::MulAdd(hn::ConvertTo(kFloat, steps(pixel)), scale, x));
        break;
      }
      case StepKind::kPrelu:
        alpha = of_channels(formula.slopes);
        [[fallthrough]];
      case StepKind::kLeaky:
        OCTAVO_SET_EACH(hn::IfThenElse(hn::Gt(x, hn::Zero(kFloat)), x, hn::Mul(x, alpha)));
        break;
      case StepKind::kScale:
        alpha = of_channels(step.factors);
        OCTAVO_SET_EACH(hn::Mul(x, alpha));
        break;
      case StepKind::kLinear:
        OCTAVO_SET_EACH(hn::MulAdd(x, alpha, beta));
        break;
      case StepKind::kRelu:
        OCTAVO_SET_EACH(hn::Max(x, hn::Zero(kFloat)));
        break;
      case StepKind::kClip:
        OCTAVO_SET_EACH(hn::Min(hn::Max(x, alpha), beta));
        break;
      case StepKind::kSigmoid:
        OCTAVO_SET_EACH(hn::Div(Splat(1), OnePlusPowerOfTwo<true>(hn::Mul(x, log2e))));
        break;
      case StepKind::kTanh:
        OCTAVO_SET_EACH(hn::CallTanh(kFloat, x));
        break;
      case StepKind::kSwish:
        alpha = hn::Mul(alpha, log2e);
        OCTAVO_SET_EACH(hn::Div(x, OnePlusPowerOfTwo<true>(hn::Mul(x, alpha))));
        break;
      case StepKind::kHardSigmoid:
        OCTAVO_SET_EACH(Clamp(hn::MulAdd(x, alpha, beta), 0, 1));
        break;
      case StepKind::kHardSwish:
        OCTAVO_SET_EACH(hn::Mul(x, Clamp(hn::MulAdd(x, alpha, beta), 0, 1)));
        break;
    }
  }
  const Floats gain = Splat(formula.folded ? 1 : formula.output_multiplier);
  const Floats offset = Splat(formula.folded ? 0 : formula.output_offset);
  const float low = formula.low;
  const float high = formula.high;
  OCTAVO_SET_EACH(Clamp(hn::MulAdd(x, gain, offset), low, high));
#undef OCTAVO_SET_EACH
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
