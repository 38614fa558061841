#if defined(OCTAVO_KERNELS_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_EPILOGUE_INL_H_
#undef OCTAVO_KERNELS_EPILOGUE_INL_H_
#else
#define OCTAVO_KERNELS_EPILOGUE_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include "operator/quantization/kernels/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// Rounds a value in the range of uint8 or int8, and gives the byte that stands for it.
HWY_INLINE Sums ByteOf(Floats value) {
  return hn::And(hn::NearestIntInRange(kInt32, value), hn::Set(kInt32, 0xFF));
}

HWY_INLINE Floats Clamp(Floats x, float low, float high) {
  return hn::Min(hn::Max(x, hn::Set(kFloat, low)), hn::Set(kFloat, high));
}

HWY_NOINLINE Floats Sigmoid(Floats x) {
  const Floats one = hn::Set(kFloat, 1);
  return hn::Div(one, hn::Add(one, hn::Exp(kFloat, Clamp(hn::Neg(x), -80, 80))));
}

HWY_INLINE Floats Leaky(Floats x, Floats slope) {
  return hn::IfThenElse(hn::Gt(x, hn::Zero(kFloat)), x, hn::Mul(x, slope));
}

/// The rest of any OutputFormula, after its bias, for one vector of channels of some pixels.
HWY_NOINLINE void FinishInMemory(const Output& output, int64_t pixel, int pixels, int64_t channel,
                                 Floats* HWY_RESTRICT values) {
  if (channel >= output.channels) return;
  const OutputFormula& formula = *output.formula;
  const hn::Rebind<uint8_t, decltype(kInt32)> bytes;
  const size_t channels = std::min<int64_t>(output.channels - channel, kLanes);

#define OCTAVO_SET_EACH(expression)  \
  for (int i = 0; i < pixels; ++i) { \
    const Floats x = values[i];      \
    values[i] = expression;          \
  }                                  \
  break

  for (const EpilogueStep& step : formula.steps) {
    const Floats alpha = hn::Set(kFloat, step.alpha);
    const Floats beta = hn::Set(kFloat, step.beta);
    switch (step.kind) {
      case StepKind::kAdd: {
        const int flip = output.signed_addend ? 0x80 : 0;
        const Sums zero_point = hn::Set(kInt32, formula.addend_zero_point + flip);
        for (int i = 0; i < pixels; ++i) {
          const uint8_t* from = output.addend + (pixel + i) * output.channels + channel;
          const Sums codes = hn::PromoteTo(kInt32, hn::LoadN(bytes, from, channels));
          const Sums addend = hn::Sub(hn::Xor(codes, hn::Set(kInt32, flip)), zero_point);
          values[i] = hn::MulAdd(hn::ConvertTo(kFloat, addend),
                                 hn::Set(kFloat, formula.addend_scale), values[i]);
        }
        break;
      }
      case StepKind::kRelu:
        OCTAVO_SET_EACH(hn::Max(x, hn::Zero(kFloat)));
      case StepKind::kClip:
        OCTAVO_SET_EACH(hn::Min(hn::Max(x, alpha), beta));
      case StepKind::kLeaky:
        OCTAVO_SET_EACH(Leaky(x, alpha));
      case StepKind::kPrelu:
        OCTAVO_SET_EACH(Leaky(x, hn::LoadU(kFloat, formula.slopes.data() + channel)));
      case StepKind::kSigmoid:
        OCTAVO_SET_EACH(Sigmoid(x));
      case StepKind::kTanh:
        OCTAVO_SET_EACH(hn::CallTanh(kFloat, x));
      case StepKind::kSwish:
        OCTAVO_SET_EACH(hn::Mul(x, Sigmoid(hn::Mul(x, alpha))));
      case StepKind::kHardSigmoid:
        OCTAVO_SET_EACH(Clamp(hn::MulAdd(x, alpha, beta), 0, 1));
      case StepKind::kHardSwish:
        OCTAVO_SET_EACH(hn::Mul(x, Clamp(hn::MulAdd(x, alpha, beta), 0, 1)));
    }
  }
#undef OCTAVO_SET_EACH

  const Floats multiplier = hn::Set(kFloat, formula.folded ? 1 : formula.output_multiplier);
  const Floats offset = hn::Set(kFloat, formula.folded ? -0.0F : formula.output_offset);
  const Floats low = hn::Set(kFloat, formula.low);
  const Floats high = hn::Set(kFloat, formula.high);
  const bool floats = output.dtype == DType::kFloat32;
  const int64_t stride = output.pixel_stride;
  std::byte* const data = output.data;
  for (int i = 0; i < pixels; ++i) {
    const Floats value = hn::Min(hn::Max(hn::MulAdd(values[i], multiplier, offset), low), high);
    const int64_t at = (pixel + i) * stride + channel;
    if (floats) {
      hn::StoreN(value, kFloat, reinterpret_cast<float*>(data) + at, channels);
    } else {
      hn::StoreN(hn::DemoteTo(bytes, ByteOf(value)), bytes, reinterpret_cast<uint8_t*>(data) + at,
                 channels);
    }
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
