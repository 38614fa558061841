#if defined(OCTAVO_KERNELS_SCORES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_SCORES_INL_H_
#undef OCTAVO_KERNELS_SCORES_INL_H_
#else
#define OCTAVO_KERNELS_SCORES_INL_H_
#endif

#include "kernels/tokens/float_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// Zeros past the end.
HWY_INLINE Floats LoadAt(const float* x, int64_t at, int64_t width) {
  if (at + kLanes <= width) return hn::LoadU(kFloat, x + at);
  return at < width ? hn::LoadN(kFloat, x + at, width - at) : hn::Zero(kFloat);
}

HWY_FLATTEN inline float BoundLengths(const ChosenRows& rows) {
  // Each lane keeps its highest share of any row's squares. A maximum may lose NaN, but no sum
  // does.
  Floats highest = hn::Zero(kFloat);
  Floats faults = hn::Zero(kFloat);
  for (int64_t row = 0; row < rows.count; ++row) {
    Floats squares = hn::Zero(kFloat);
    ForEachVector(rows.width, [&, x = rows[row]](int64_t /*at*/, const auto& load)
                                  HWY_ATTR { squares = hn::MulAdd(load(x), load(x), squares); });
    highest = hn::Max(highest, squares);
    faults = hn::Add(faults, hn::Sub(squares, squares));
  }
  return std::sqrt(hn::ReduceSum(kFloat, hn::Add(highest, faults)));
}

HWY_INLINE Sums StepsAt(const float* x, int64_t at, int64_t width, float factor) {
  return hn::NearestIntInRange(kInt32, hn::Mul(LoadAt(x, at, width), Splat(factor)));
}

HWY_FLATTEN inline void RoundToWords(const float* x, int64_t width, float factor, float* words) {
  const auto round_panel = [&](int64_t count) HWY_ATTR {
    const Words rounded = hn::OrderedDemote2To(kInt16, StepsAt(x, 0, count, factor),
                                               StepsAt(x, kLanes, count, factor));
    hn::Store(hn::BitCast(kFloat, rounded), kFloat, words);
  };
  for (; width >= kFloatPanel; width -= kFloatPanel, x += kFloatPanel, words += kLanes)
    round_panel(kFloatPanel);
  if (width > 0) round_panel(width);
}

/// Writes four channels of four keys, as four rows of a panel.
HWY_INLINE void TransposeQuads(const float* const* keys, int64_t channel, float* to) {
  const hn::FixedTag<float, 4> quad;
  const auto load = [&](int key) HWY_ATTR { return hn::LoadU(quad, keys[key] + channel); };
  const auto even_low = hn::InterleaveLower(quad, load(0), load(2));
  const auto even_high = hn::InterleaveUpper(quad, load(0), load(2));
  const auto odd_low = hn::InterleaveLower(quad, load(1), load(3));
  const auto odd_high = hn::InterleaveUpper(quad, load(1), load(3));
  hn::Store(hn::InterleaveLower(quad, even_low, odd_low), quad, to);
  hn::Store(hn::InterleaveUpper(quad, even_low, odd_low), quad, to + kFloatPanel);
  hn::Store(hn::InterleaveLower(quad, even_high, odd_high), quad, to + 2 * kFloatPanel);
  hn::Store(hn::InterleaveUpper(quad, even_high, odd_high), quad, to + 3 * kFloatPanel);
}

HWY_FLATTEN inline void PackKeys(const ChosenRows& keys, float* panels) {
  const int64_t size = keys.width;
  for (int64_t first = 0; first < RoundUp(keys.count, kFloatPanel); first += 4) {
    const float* four[4];
    OCTAVO_UNROLLED(k, 4) four[k] = keys[std::min(first + k, keys.count - 1)];
    float* to = panels + first / kFloatPanel * kFloatPanel * size + first % kFloatPanel;
    int64_t i = 0;
    for (; i + 4 <= size; i += 4) TransposeQuads(four, i, to + i * kFloatPanel);
    for (; i < size; ++i) {
      OCTAVO_UNROLLED(k, 4) to[i * kFloatPanel + k] = four[k][i];
    }
  }
}

inline void PackValues(const ChosenRows& values, float* panels) {
  for (int64_t k = 0; k < values.count; ++k) {
    for (int64_t column = 0; column < values.width; column += kFloatPanel) {
      float* to = panels + column * values.count + k * kFloatPanel;
      OCTAVO_UNROLLED(v, kFloatVectors) {
        hn::Store(LoadAt(values[k], column + v * kLanes, values.width), kFloat, to + v * kLanes);
      }
    }
  }
}

inline void PackValuesAsWords(const ChosenRows& values, float factor, float* panels) {
  const int64_t pairs = CeilDiv(values.count, 2);
  const int64_t width = values.width;
  for (int64_t k = 0; k < pairs; ++k) {
    // The last value may stand in for its partner, whose weight is 0.
    const float* even = values[2 * k];
    const float* odd = values[std::min(2 * k + 1, values.count - 1)];
    for (int64_t column = 0; column < width; column += kFloatPanel) {
      OCTAVO_UNROLLED(v, kFloatVectors) {
        const int64_t at = column + v * kLanes;
        const Words both =
            hn::OddEven(hn::BitCast(kInt16, hn::ShiftLeft<16>(StepsAt(odd, at, width, factor))),
                        hn::BitCast(kInt16, StepsAt(even, at, width, factor)));
        hn::Store(hn::BitCast(kFloat, both), kFloat,
                  panels + column * pairs + k * kFloatPanel + v * kLanes);
      }
    }
  }
}

/// Two rows at a time, whose panels make a bundle.
HWY_FLATTEN inline void Exponentiate(Rows scores, int64_t rows, int64_t count, float* factors) {
  static_assert(kBundle == 2 * kFloatVectors);
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const int64_t padded = RoundUp(count, kFloatPanel);
  float tops[kMostScoreRows];
  // Apart, so that one row's maximum need not wait for the last row's powers.
  for (int64_t row = 0; row < rows; ++row) {
    float* x = scores[row];
    Floats highs[kFloatVectors];
    OCTAVO_UNROLLED(v, kFloatVectors) {
      const int64_t at = padded - kFloatPanel + v * kLanes;
      highs[v] = hn::IfThenElse(hn::FirstN(kFloat, std::max<int64_t>(count - at, 0)),
                                hn::Load(kFloat, x + at), Splat(-kInfinity));
      hn::Store(highs[v], kFloat, x + at);
    }
    for (int64_t at = 0; at + kFloatPanel < padded; at += kFloatPanel) {
      OCTAVO_UNROLLED(v, kFloatVectors)
      highs[v] = hn::Max(hn::Load(kFloat, x + at + v * kLanes), highs[v]);
    }
    const float highest = hn::ReduceMax(kFloat, hn::Max(highs[0], highs[1]));
    tops[row] = highest == -kInfinity ? 0 : highest;
  }
  for (int64_t first = 0; first < rows; first += 2) {
    const int64_t pair[2] = {first, std::min(first + 1, rows - 1)};
    Floats sums[2] = {hn::Zero(kFloat), hn::Zero(kFloat)};
    for (int64_t at = 0; at < padded; at += kFloatPanel) {
      const auto place = [&](int i) { return scores[pair[i / 2]] + at + i % 2 * kLanes; };
      const Bundle exponents = Each([&](int i) HWY_ATTR {
        return hn::Mul(hn::Sub(hn::Load(kFloat, place(i)), Splat(tops[pair[i / 2]])),
                       Splat(std::numbers::log2e_v<float>));
      });
      const Bundle powers = PowerOfTwo(exponents);
      OCTAVO_UNROLLED(i, kBundle) {
        // Far smaller weights would only make denormal products.
        const Floats weights = hn::IfThenZeroElse(hn::Lt(exponents[i], Splat(-100)), powers[i]);
        hn::Store(weights, kFloat, place(i));
        sums[i / 2] = hn::Add(sums[i / 2], weights);
      }
    }
    OCTAVO_UNROLLED(i, 2) {
      const float sum = hn::ReduceSum(kFloat, sums[i]);
      factors[pair[i]] = sum == 0 ? 0 : 1 / sum;
    }
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
