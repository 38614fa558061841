#if defined(OCTAVO_KERNELS_ROW_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_ROW_MATH_INL_H_
#undef OCTAVO_KERNELS_ROW_MATH_INL_H_
#else
#define OCTAVO_KERNELS_ROW_MATH_INL_H_
#endif

#include "kernels/convolution/multiply-inl.h"
#include "kernels/tokens/row_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

HWY_INLINE Floats Splat(float value) { return hn::Set(kFloat, value); }

/// Calls `visit(i, load)` for each vector of a row. `load(array)` reads it, with zeros past the
/// end.
template <class Visit>
HWY_INLINE void ForEachVector(int64_t width, const Visit& visit) {
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) {
    visit(i, [i](const float* array) HWY_ATTR { return hn::LoadU(kFloat, array + i); });
  }
  if (i == width) return;
  visit(i, [=](const float* array) HWY_ATTR { return hn::LoadN(kFloat, array + i, width - i); });
}

/// y = function(load), where `load` reads the matching vector of any array.
template <class Function>
HWY_INLINE void WriteRow(int64_t width, float* y, const Function& function) {
  ForEachVector(width, [&](int64_t i, const auto& load) HWY_ATTR {
    if (i + kLanes <= width) return hn::StoreU(function(load), kFloat, y + i);
    hn::StoreN(function(load), kFloat, y + i, width - i);
  });
}

/// A few vectors that go through a long formula together, so that no step waits for the last.
inline constexpr int kBundle = 4;
using Bundle = std::array<Floats, kBundle>;

/// The bundle of `step(i)`.
template <class Step>
HWY_INLINE Bundle Each(const Step& step) {
  Bundle result;
  OCTAVO_UNROLLED(i, kBundle) result[i] = Pinned(step(i));
  return result;
}

/// From the highest power down.
HWY_INLINE Bundle Polynomial(const Bundle& x, const std::array<float, 6>& terms) {
  Bundle y;
  y.fill(Splat(terms[0]));
  OCTAVO_UNROLLED(k, 5) {
    y = Each([&](int i) HWY_ATTR { return hn::MulAdd(y[i], x[i], Splat(terms[k + 1])); });
  }
  return y;
}

/// 2^x for x in [-126, 127], to a relative error of 2e-7. NaN stays NaN.
HWY_INLINE Bundle PowerOfTwo(const Bundle& x) {
  // Adding this leaves the nearest integer, with the exponent's bias, in the lowest bits.
  const Floats magic = Splat(0x1.8p23F + 127);
  const Bundle shifted = Each([&](int i) HWY_ATTR { return hn::Add(x[i], magic); });
  const Bundle y =
      Polynomial(Each([&](int i) HWY_ATTR { return hn::Sub(x[i], hn::Sub(shifted[i], magic)); }),
                 {1.32645456e-3F, 9.67149936e-3F, 5.55073407e-2F, 0.240222423F, 0.693146978F, 1});
  return Each([&](int i) HWY_ATTR {
    return hn::Mul(y[i], hn::BitCast(kFloat, hn::ShiftLeft<23>(hn::BitCast(kInt32, shifted[i]))));
  });
}

/// max(x, 0) - |x| * Phi(-|x|), with a polynomial for the logarithm of Phi. Good to 1e-6.
HWY_INLINE Bundle Gelu(const Bundle& x) {
  // On x86, a minimum or maximum with NaN gives its second operand.
  const Bundle size = Each([&](int i) HWY_ATTR { return hn::Min(Splat(6), hn::Abs(x[i])); });
  const Bundle tail = PowerOfTwo(Polynomial(
      size, {-4.95750341e-4F, 7.25319609e-3F, -5.22815175e-2F, -0.459459752F, -1.15104711F, -1}));
  return Each([&](int i) HWY_ATTR {
    return hn::NegMulAdd(size[i], tail[i], hn::Max(hn::Zero(kFloat), x[i]));
  });
}

/// numerator * sigmoid(argument(i))
template <class Argument>
HWY_INLINE Bundle Gated(const Bundle& numerator, const Argument& argument) {
  const Bundle power = PowerOfTwo(Each([&](int i) HWY_ATTR {
    const Floats exponent = hn::Mul(argument(i), Splat(-std::numbers::log2e_v<float>));
    return hn::Min(Splat(126), hn::Max(Splat(-126), exponent));
  }));
  return Each([&](int i) HWY_ATTR { return hn::Div(numerator[i], hn::Add(Splat(1), power[i])); });
}

HWY_INLINE Bundle GeluByTanh(const Bundle& x) {
  constexpr float kLinear = 1.59576912F;  // 2 * sqrt(2 / pi)
  return Gated(x, [&](int i) HWY_ATTR {
    const Floats square = hn::Mul(x[i], x[i]);
    return hn::Mul(x[i], hn::MulAdd(square, Splat(kLinear * 0.044715F), Splat(kLinear)));
  });
}

HWY_INLINE Bundle Activated(const Bundle& x, RowActivation activation) {
  using enum RowActivation::Kind;
  switch (activation.kind) {
    case kNone:
      break;
    case kRelu:
      return Each([&](int i) HWY_ATTR { return hn::Max(hn::Zero(kFloat), x[i]); });
    case kGelu:
      return Gelu(x);
    case kGeluTanh:
      return GeluByTanh(x);
    case kSigmoid:
      return Gated(Each([](int /*i*/) HWY_ATTR { return Splat(1); }),
                   [&](int i) HWY_ATTR { return x[i]; });
    case kSwish:
      return Gated(x, [&](int i) HWY_ATTR { return hn::Mul(x[i], Splat(activation.alpha)); });
  }
  return x;
}

/// y = function(x), a bundle at a time. What lies past the end reads as `filler`.
template <class Function>
HWY_INLINE void MapBundles(const float* x, int64_t width, float filler, float* y,
                           const Function& function) {
  constexpr int kSize = kBundle * kLanes;
  alignas(64) float last[kSize];
  for (int64_t at = 0; at < width; at += kSize) {
    const bool is_whole = at + kSize <= width;
    if (!is_whole) std::fill(std::copy(x + at, x + width, last), last + kSize, filler);
    const float* from = is_whole ? x + at : last;
    float* to = is_whole ? y + at : last;
    const Bundle result =
        function(Each([&](int i) HWY_ATTR { return hn::LoadU(kFloat, from + i * kLanes); }));
    OCTAVO_UNROLLED(i, kBundle) hn::StoreU(result[i], kFloat, to + i * kLanes);
    if (!is_whole) std::copy(last, last + width - at, y + at);
  }
}

HWY_FLATTEN HWY_NOINLINE inline void ActivateRow(const float* x, int64_t width,
                                                 RowActivation activation, float* y) {
  MapBundles(x, width, 0, y,
             [&](const Bundle& some) HWY_ATTR { return Activated(some, activation); });
}

/// The sum of term(x) over a row, in several running sums so that none waits for the last.
template <class Term>
HWY_INLINE float SumOver(const float* x, int64_t width, const Term& term) {
  constexpr int kSums = 4;
  Floats sums[kSums];
  OCTAVO_UNROLLED(k, kSums) sums[k] = hn::Zero(kFloat);
  int64_t i = 0;
  for (; i + kSums * kLanes <= width; i += kSums * kLanes) {
    OCTAVO_UNROLLED(k, kSums)
    sums[k] = hn::Add(sums[k], term(hn::LoadU(kFloat, x + i + k * kLanes)));
  }
  for (; i < width; i += kLanes) {
    const size_t left = width - i;
    sums[0] =
        hn::Add(sums[0], hn::IfThenElseZero(hn::FirstN(kFloat, std::min<size_t>(left, kLanes)),
                                            term(hn::LoadN(kFloat, x + i, left))));
  }
  return hn::ReduceSum(kFloat, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

HWY_FLATTEN inline void NormalizeRow(const float* x, int64_t width, const float* gamma,
                                     const float* beta, float eps, float* y) {
  const auto count = static_cast<float>(width);
  const Floats mean =
      Splat(beta == nullptr ? 0 : SumOver(x, width, [](Floats v) HWY_ATTR { return v; }) / count);
  const float squares = SumOver(x, width, [&](Floats v) HWY_ATTR {
    const Floats centred = hn::Sub(v, mean);
    return hn::Mul(centred, centred);
  });
  const Floats inverse = Splat(1 / std::sqrt(squares / count + eps));
  WriteRow(width, y, [&](const auto& load) HWY_ATTR {
    return hn::MulAdd(hn::Mul(hn::Sub(load(x), mean), inverse), load(gamma),
                      beta == nullptr ? hn::Zero(kFloat) : load(beta));
  });
}

HWY_FLATTEN inline void MapChannels(const float* x, int64_t width, ChannelMap map, float* y) {
  WriteRow(width, y, [&](const auto& load) HWY_ATTR {
    return hn::MulAdd(load(x), load(map.gain), load(map.offset));
  });
}

HWY_FLATTEN inline void CombineRows(const float* a, const float* b, int64_t width,
                                    RowArithmetic arithmetic, float* y) {
  WriteRow(width, y, [&](const auto& load) HWY_ATTR {
    using enum RowArithmetic;
    if (arithmetic == kAdd) return hn::Add(load(a), load(b));
    if (arithmetic == kMultiply) return hn::Mul(load(a), load(b));
    return arithmetic == kSubtract ? hn::Sub(load(a), load(b)) : hn::Div(load(a), load(b));
  });
}

inline void DecodeRow(const int8_t* codes, int64_t width, float scale, float* y) {
  const hn::Rebind<int8_t, decltype(kInt32)> narrow;
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) {
    const Floats values =
        hn::ConvertTo(kFloat, hn::PromoteTo(kInt32, hn::LoadU(narrow, codes + i)));
    hn::StoreU(hn::Mul(values, Splat(scale)), kFloat, y + i);
  }
  for (; i < width; ++i) y[i] = static_cast<float>(codes[i]) * scale;
}

/// Writes the rows [first, first + rows) of a panel. `reals` has them before the activation, each
/// `kPanel` long.
template <int kPanel>
HWY_INLINE void FinishRows(const PanelOutput& job, int64_t first, int64_t rows, float* reals) {
  if (job.activation.kind != RowActivation::Kind::kNone)
    ActivateRow(reals, rows * kPanel, job.activation, reals);
  const ConstRows addend = job.addend.From(first);
  const Rows output = job.output.From(first);
  for (int64_t row = 0; row < rows; ++row, reals += kPanel) {
    const auto finished = [&](const auto& load) HWY_ATTR {
      return addend.data == nullptr ? load(reals) : hn::Add(load(reals), load(addend[row]));
    };
    // The first is unrolled.
    job.columns == kPanel ? WriteRow(kPanel, output[row], finished)
                          : WriteRow(job.columns, output[row], finished);
  }
}

/// Calls `work` with the lesser of a positive count and kMost, as a constant.
template <int kMost, class Work>
HWY_INLINE void WithCount(int64_t count, const Work& work) {
  if constexpr (kMost > 1) {
    if (count < kMost) return WithCount<kMost - 1>(count, work);
  }
  work(std::integral_constant<int, kMost>());
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
