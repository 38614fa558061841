#include "kernels/affine/fake_quantize_kernel.h"

#include <algorithm>

#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/affine/fake_quantize_kernel.cc"
#include <hwy/foreach_target.h>

// Must follow foreach_target.h.
#include "kernels/affine/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::affine::HWY_NAMESPACE {
namespace {

/// At or below this, amax gives zeros.
constexpr float kSmallestAmax = 0x1p-24F;

template <class D>
HWY_INLINE hn::Vec<D> RoundLanes(D d, hn::Vec<D> values, RoundMode mode) {
  const auto even = hn::Round(values);
  if (mode == RoundMode::kHalfEven) return even;
  const auto half = hn::Set(d, 0.5F);
  auto step = mode == RoundMode::kHalfUp ? half : hn::CopySign(half, values);
  if (mode == RoundMode::kHalfDown) step = hn::Neg(step);
  // Only at a tie is adding a half exact.
  const auto is_tie = hn::Eq(hn::AbsDiff(values, even), half);
  return hn::IfThenElse(is_tie, hn::Add(values, step), even);
}

template <class D>
HWY_INLINE void StoreFlags(hn::Mask<D> flags, D /*d*/, bool* to, size_t left) {
  const hn::RebindToUnsigned<D> words;
  const hn::Rebind<uint8_t, D> bytes;
  const auto ones = hn::IfThenElseZero(hn::RebindMask(words, flags), hn::Set(words, 1));
  StoreUpTo(hn::TruncateTo(bytes, ones), bytes, reinterpret_cast<uint8_t*>(to), left);
}

/// Goes to codes in `Real` and back in `Product`. `x` and `y` point at the run's first element.
template <class Real, class Product>
HWY_NOINLINE void FakeQuantizeAs(const FakeQuantizeJob& job, Run run, const Real* x, Real* y) {
  const hn::ScalableTag<Product> dp;
  const hn::Rebind<Real, decltype(dp)> dx;
  const hn::Rebind<float, decltype(dp)> df;
  const Formula formula = job.formula;
  const RoundMode round_mode = job.round_mode;
  bool* const mask = job.mask;
  const auto lowest = hn::Set(dp, static_cast<Product>(job.limits.min));
  const auto highest = hn::Set(dp, static_cast<Product>(job.limits.max));
  const auto numerator =
      hn::Set(df, formula == Formula::kAmax ? static_cast<float>(job.limits.max) : 1.0F);
  auto scale = hn::Set(df, job.scale[run.channel]);
  auto zero_point = hn::Set(df, job.zero_point[run.channel]);
  auto multiplier = hn::Div(numerator, scale);

  for (int64_t i = 0; i < run.count; i += hn::Lanes(dp)) {
    const size_t left = run.count - i;
    if (run.crosses_channels) {
      scale = LoadUpTo(df, job.scale + run.channel + i, left);
      zero_point = LoadUpTo(df, job.zero_point + run.channel + i, left);
      multiplier = hn::Div(numerator, scale);
    }
    const auto value = LoadUpTo(dx, x + i, left);
    auto scaled = hn::Mul(value, CastLanes(dx, multiplier));
    auto still_to_add = CastLanes(dx, zero_point);
    if constexpr (sizeof(Product) == sizeof(double)) {
      if (formula == Formula::kFractionalZeroPoint) {
        // PyTorch rounds the sum to float32 whatever the type.
        const auto sum = FusedMulAdd(dx, value, CastLanes(dx, multiplier), still_to_add);
        scaled = CastLanes(dx, CastLanes(df, sum));
        still_to_add = hn::Zero(dx);
      }
    }
    const auto code = CastLanes(dp, hn::Add(RoundLanes(dx, scaled, round_mode), still_to_add));
    const auto reaches_lowest = hn::Ge(code, lowest);  // False for NaN.
    const auto clamped = hn::IfThenElse(reaches_lowest, hn::Min(code, highest), lowest);

    const auto wide_scale = CastLanes(dp, scale);
    auto result = hn::Mul(hn::Sub(clamped, CastLanes(dp, zero_point)), wide_scale);
    auto passes = hn::And(reaches_lowest, hn::Le(code, highest));
    if (formula == Formula::kAmax) {
      result = hn::IfThenElseZero(hn::Gt(wide_scale, hn::Set(dp, kSmallestAmax)),
                                  hn::Div(clamped, CastLanes(dp, multiplier)));
      passes = hn::Le(hn::Abs(CastLanes(dp, value)), wide_scale);
    }
    StoreUpTo(CastLanes(dx, result), dx, y + i, left);
    if (mask != nullptr) StoreFlags(passes, dp, mask + run.offset + i, left);
  }
}

void FakeQuantizeFloats(const FakeQuantizeJob& job, Run run, const float* x, float* y) {
  // Within these limits float32 holds every code and difference, and so gives float64's bits.
  constexpr int32_t kExact = 1 << 23;
  const bool is_small = job.limits.min >= -kExact && job.limits.max <= kExact;
  if (is_small && job.formula != Formula::kFractionalZeroPoint) {
    FakeQuantizeAs<float, float>(job, run, x, y);
  } else {
    FakeQuantizeAs<float, double>(job, run, x, y);
  }
}

/// Widens a block at a time. Without F16C, Highway's conversions lose infinities and NaN.
void FakeQuantizeHalves(const FakeQuantizeJob& job, Run run, const _Float16* x, _Float16* y) {
  constexpr int64_t kBlock = 512;
  HWY_ALIGN float block[kBlock];
  for (int64_t done = 0; done < run.count; done += kBlock) {
    const int64_t count = std::min(kBlock, run.count - done);
    int64_t vectorized = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    const hn::ScalableTag<float> df;
    const hn::Rebind<hwy::float16_t, decltype(df)> dh;
    const auto* from = reinterpret_cast<const hwy::float16_t*>(x + done);
    auto* to = reinterpret_cast<hwy::float16_t*>(y + done);
    vectorized = count - count % static_cast<int64_t>(hn::Lanes(df));
    for (int64_t i = 0; i < vectorized; i += hn::Lanes(df)) {
      hn::Store(hn::PromoteTo(df, hn::LoadU(dh, from + i)), df, block + i);
    }
#endif
    for (int64_t i = vectorized; i < count; ++i) block[i] = x[done + i];
    FakeQuantizeFloats(job, {run.offset + done, count, run.ChannelOf(done), run.crosses_channels},
                       block, block);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    for (int64_t i = 0; i < vectorized; i += hn::Lanes(df)) {
      hn::StoreU(hn::DemoteTo(dh, hn::Load(df, block + i)), dh, to + i);
    }
#endif
    for (int64_t i = vectorized; i < count; ++i) y[done + i] = static_cast<_Float16>(block[i]);
  }
}

void FakeQuantizeRun(const FakeQuantizeJob& job, Run run) {
  if (job.dtype == DType::kFloat32) {
    FakeQuantizeFloats(job, run, static_cast<const float*>(job.x) + run.offset,
                       static_cast<float*>(job.y) + run.offset);
  } else if (job.dtype == DType::kFloat64) {
    FakeQuantizeAs<double, double>(job, run, static_cast<const double*>(job.x) + run.offset,
                                   static_cast<double*>(job.y) + run.offset);
  } else {
    FakeQuantizeHalves(job, run, static_cast<const _Float16*>(job.x) + run.offset,
                       static_cast<_Float16*>(job.y) + run.offset);
  }
}

}  // namespace
}  // namespace octavo::affine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::affine {

HWY_EXPORT(FakeQuantizeRun);

void RunFakeQuantize(const FakeQuantizeJob& job) {
  ForEachRun(job.split, [&](Run run, int) { OCTAVO_DISPATCH(FakeQuantizeRun)(job, run); });
}

}  // namespace octavo::affine
#endif
