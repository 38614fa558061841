#include "kernels/float/pointwise.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/float/pointwise.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;
using FloatVector = hn::Vec<FloatTag>;

/// x86 gives the second operand if either is NaN, so this order passes NaN on.
HWY_INLINE FloatVector ClampVector(FloatVector x, float low, float high) {
  const FloatTag d;
  return hn::Min(hn::Set(d, high), hn::Max(hn::Set(d, low), x));
}

HWY_INLINE FloatVector SigmoidVector(FloatVector x) {
  const FloatTag d;
  constexpr float kLargestExponent = 87;
  const FloatVector one = hn::Set(d, 1);
  const FloatVector power =
      hn::Exp(d, ClampVector(hn::Neg(x), -kLargestExponent, kLargestExponent));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Div(one, hn::Add(one, power)));
}

HWY_INLINE FloatVector ApplyStepToVector(const EpilogueStep& step, FloatVector x,
                                         FloatVector addend, FloatVector slope) {
  const FloatTag d;
  const auto leak = [&](FloatVector factor) HWY_ATTR {
    return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), x, hn::Mul(x, factor));
  };
  const auto gate = [&]() HWY_ATTR {
    return ClampVector(hn::MulAdd(x, hn::Set(d, step.alpha), hn::Set(d, step.beta)), 0, 1);
  };
  switch (step.kind) {
    case StepKind::kAdd:
      return hn::Add(x, addend);
    case StepKind::kRelu:
      return hn::Max(hn::Zero(d), x);
    case StepKind::kClip:
      return ClampVector(x, step.alpha, step.beta);
    case StepKind::kLeaky:
      return leak(hn::Set(d, step.alpha));
    case StepKind::kPrelu:
      return leak(slope);
    case StepKind::kSigmoid:
      return SigmoidVector(x);
    case StepKind::kTanh:
      return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(d, x));
    case StepKind::kSwish:
      return hn::Mul(x, SigmoidVector(hn::Mul(x, hn::Set(d, step.alpha))));
    case StepKind::kHardSigmoid:
      return gate();
    case StepKind::kHardSwish:
      return hn::Mul(x, gate());
    case StepKind::kLinear:
      return hn::MulAdd(x, hn::Set(d, step.alpha), hn::Set(d, step.beta));
    case StepKind::kScale:
      break;
  }
  return x;
}

/// Elements [begin, end), which lie in one row: of all channels if `inner` is 1, and else of one.
void PointwiseRun(const PointwiseWork& work, int64_t begin, int64_t end, int64_t channel) {
  const FloatTag d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  for (int64_t at = begin; at < end; at += lanes) {
    const int64_t count = end - at;
    const auto load = [&](const float* from) HWY_ATTR {
      return HWY_LIKELY(count >= lanes) ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
    };
    const auto of_channel = [&](const float* values) HWY_ATTR {
      return work.inner == 1 ? load(values + channel + at - begin) : hn::Set(d, values[channel]);
    };
    FloatVector x = load(work.input + at);
    if (work.scale != nullptr) x = hn::MulAdd(x, of_channel(work.scale), of_channel(work.shift));
    const FloatVector addend = work.addend != nullptr ? load(work.addend + at) : x;
    const FloatVector slope = work.slope != nullptr ? of_channel(work.slope) : x;
    for (const EpilogueStep& step : work.steps) {
      x = step.kind == StepKind::kScale ? hn::Mul(x, of_channel(step.factors.data()))
                                        : ApplyStepToVector(step, x, addend, slope);
    }
    if (HWY_LIKELY(count >= lanes)) {
      hn::StoreU(x, d, work.output + at);
    } else {
      hn::StoreN(x, d, work.output + at, count);
    }
  }
}

// By value, so that the compiler knows that stores leave it alone.
HWY_FLATTEN void PointwiseRange(PointwiseWork work, int64_t begin, int64_t end) {
  const bool per_channel =
      work.scale != nullptr || work.slope != nullptr ||
      std::ranges::count(work.steps, StepKind::kScale, &EpilogueStep::kind) > 0;
  const int64_t row = !per_channel ? end : work.inner == 1 ? work.channels : work.inner;
  int64_t channel = begin / work.inner % work.channels;
  for (int64_t row_end = begin - begin % row + row; begin < end; row_end += row) {
    PointwiseRun(work, begin, std::min(row_end, end), channel);
    begin = row_end;
    channel = work.inner == 1 || channel + 1 == work.channels ? 0 : channel + 1;
  }
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(PointwiseRange);

void RunPointwise(const PointwiseWork& work) {
  constexpr int64_t kBlock = 1024;
  constexpr int64_t kBlocksPerThread = 16;
  CheckFactorCounts(work.steps, work.channels);
  const int64_t size = work.outer * work.channels * work.inner;
  ParallelFor(CeilDiv(size, kBlock), kBlocksPerThread, [&](int64_t begin, int64_t end, int) {
    OCTAVO_DISPATCH(PointwiseRange)(work, begin * kBlock, std::min(end * kBlock, size));
  });
}

}  // namespace octavo
#endif
