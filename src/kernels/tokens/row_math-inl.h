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

/// 2^x for x in [-126, 127], to a relative error of 2e-7. NaN stays NaN.
HWY_INLINE Floats PowerOfTwo(Floats x) {
  // Adding this leaves the nearest integer, with the exponent's bias, in the lowest bits.
  const Floats magic = Splat(0x1.8p23F + 127);
  const Floats shifted = hn::Add(x, magic);
  const Floats fraction = hn::Sub(x, hn::Sub(shifted, magic));
  Floats y = Splat(1.32645456e-3F);
  for (const float term : {9.67149936e-3F, 5.55073407e-2F, 0.240222423F, 0.693146978F, 1.0F}) {
    y = hn::MulAdd(y, fraction, Splat(term));
  }
  return hn::Mul(y, hn::BitCast(kFloat, hn::ShiftLeft<23>(hn::BitCast(kInt32, shifted))));
}

/// max(x, 0) - |x| * Phi(-|x|), with a polynomial for the logarithm of Phi. Good to 1e-6.
HWY_INLINE Floats Gelu(Floats x) {
  // On x86, a minimum or maximum with NaN gives its second operand.
  const Floats size = hn::Min(Splat(6), hn::Abs(x));
  Floats y = Splat(-4.95750341e-4F);
  for (const float term : {7.25319609e-3F, -5.22815175e-2F, -0.459459752F, -1.15104711F, -1.0F}) {
    y = hn::MulAdd(y, size, Splat(term));
  }
  return hn::NegMulAdd(size, PowerOfTwo(y), hn::Max(hn::Zero(kFloat), x));
}

HWY_INLINE Floats Logistic(Floats x) {
  const Floats exponent = hn::Mul(x, Splat(-std::numbers::log2e_v<float>));
  const Floats bounded = hn::Min(Splat(126), hn::Max(Splat(-126), exponent));
  return hn::Div(Splat(1), hn::Add(Splat(1), PowerOfTwo(bounded)));
}

HWY_INLINE Floats GeluByTanh(Floats x) {
  constexpr float kLinear = 1.59576912F;  // 2 * sqrt(2 / pi)
  const Floats factor = hn::MulAdd(hn::Mul(x, x), Splat(kLinear * 0.044715F), Splat(kLinear));
  return hn::Mul(x, Logistic(hn::Mul(x, factor)));
}

/// Calls `work` with the activation as a function of a vector.
template <class Work>
HWY_INLINE void WithActivation(RowActivation activation, const Work& work) {
  using enum RowActivation::Kind;
  switch (activation.kind) {
    case kNone:
      return work([](Floats x) HWY_ATTR { return x; });
    case kRelu:
      return work([](Floats x) HWY_ATTR { return hn::Max(hn::Zero(kFloat), x); });
    case kGelu:
      return work([](Floats x) HWY_ATTR { return Gelu(x); });
    case kGeluTanh:
      return work([](Floats x) HWY_ATTR { return GeluByTanh(x); });
    case kSigmoid:
      return work([](Floats x) HWY_ATTR { return Logistic(x); });
    case kSwish:
      return work([alpha = activation.alpha](Floats x)
                      HWY_ATTR { return hn::Mul(x, Logistic(hn::Mul(x, Splat(alpha)))); });
  }
}

inline void ActivateRow(const float* x, int64_t width, RowActivation activation, float* y) {
  WithActivation(activation, [&](const auto& function) HWY_ATTR {
    WriteRow(width, y, [&](const auto& load) HWY_ATTR { return function(load(x)); });
  });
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

inline void NormalizeRow(const float* x, int64_t width, const float* gamma, const float* beta,
                         float eps, float* y) {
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

inline void MapChannels(const float* x, int64_t width, ChannelMap map, float* y) {
  WriteRow(width, y, [&](const auto& load) HWY_ATTR {
    return hn::MulAdd(load(x), load(map.gain), load(map.offset));
  });
}

inline void CombineRows(const float* a, const float* b, int64_t width, RowArithmetic arithmetic,
                        float* y) {
  WriteRow(width, y, [&](const auto& load) HWY_ATTR {
    using enum RowArithmetic;
    if (arithmetic == kAdd) return hn::Add(load(a), load(b));
    if (arithmetic == kMultiply) return hn::Mul(load(a), load(b));
    return arithmetic == kSubtract ? hn::Sub(load(a), load(b)) : hn::Div(load(a), load(b));
  });
}

inline void ScaleRow(const float* x, int64_t width, float factor, float* y) {
  WriteRow(width, y, [&](const auto& load) HWY_ATTR { return hn::Mul(load(x), Splat(factor)); });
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

inline float Exponentiate(float* scores, int64_t count) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Floats highs[2] = {Splat(-kInfinity), Splat(-kInfinity)};
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
    OCTAVO_UNROLLED(k, 2) highs[k] = hn::Max(hn::Load(kFloat, scores + i + k * kLanes), highs[k]);
  }
  const float highest = hn::ReduceMax(kFloat, hn::Max(highs[0], highs[1]));
  const Floats top = Splat(highest == -kInfinity ? 0 : highest);
  Floats sums = hn::Zero(kFloat);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats exponent =
        hn::Mul(hn::Sub(hn::Load(kFloat, scores + i), top), Splat(std::numbers::log2e_v<float>));
    // Far smaller weights would only make denormal products.
    const Floats weights = hn::IfThenZeroElse(hn::Lt(exponent, Splat(-100)), PowerOfTwo(exponent));
    hn::Store(weights, kFloat, scores + i);
    sums = hn::Add(sums, weights);
  }
  const float sum = hn::ReduceSum(kFloat, sums);
  return sum == 0 ? 0 : 1 / sum;
}

/// Writes the rows [first, first + rows) of a panel. `real(row, column)` gives a vector of them
/// before the activation.
template <class Real>
HWY_INLINE void FinishRows(const PanelOutput& job, int64_t first, int64_t rows, const Real& real) {
  const int64_t columns = job.columns;
  const ConstRows addend = job.addend.From(first);
  const Rows output = job.output.From(first);
  WithActivation(job.activation, [&](const auto& activate) HWY_ATTR {
    ForEachVector(columns, [&](int64_t column, const auto& load) HWY_ATTR {
      for (int64_t row = 0; row < rows; ++row) {
        Floats y = activate(real(row, column));
        if (addend.data != nullptr) y = hn::Add(y, load(addend[row]));
        if (column + kLanes <= columns) {
          hn::StoreU(y, kFloat, output[row] + column);
        } else {
          hn::StoreN(y, kFloat, output[row] + column, columns - column);
        }
      }
    });
  });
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
