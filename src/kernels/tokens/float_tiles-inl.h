#if defined(OCTAVO_KERNELS_FLOAT_TILES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_FLOAT_TILES_INL_H_
#undef OCTAVO_KERNELS_FLOAT_TILES_INL_H_
#else
#define OCTAVO_KERNELS_FLOAT_TILES_INL_H_
#endif

#include "kernels/tokens/row_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

inline constexpr int kFloatVectors = 2;
inline constexpr int kFloatPanel = kFloatVectors * kLanes;

/// With kWords, each lane of the factors holds two int16, and the sums are exact.
template <bool kWords, int kRows>
HWY_NOINLINE void MultiplyTile(ConstRows input, const float* panel, int64_t depth,
                               const float* factors, Rows output) {
  const std::conditional_t<kWords, decltype(kInt32), decltype(kFloat)> lanes;
  using Vector = hn::Vec<decltype(lanes)>;
  Vector sums[kRows][kFloatVectors];
  OCTAVO_UNROLLED(row, kRows) { OCTAVO_UNROLLED(v, kFloatVectors) sums[row][v] = hn::Zero(lanes); }
  for (int64_t k = 0; k < depth; ++k, panel += kFloatPanel) {
    Vector weights[kFloatVectors];
    OCTAVO_UNROLLED(v, kFloatVectors)
    weights[v] = hn::BitCast(lanes, LoadLanes(panel + v * kLanes));
    OCTAVO_UNROLLED(row, kRows) {
      const Vector x = hn::BitCast(lanes, BroadcastFourBytes(input[row] + k));
      OCTAVO_UNROLLED(v, kFloatVectors) {
        if constexpr (kWords) {
          sums[row][v] = AddWordProducts(sums[row][v], x, weights[v]);
        } else {
          sums[row][v] = hn::MulAdd(x, weights[v], sums[row][v]);
        }
      }
    }
  }
  OCTAVO_UNROLLED(row, kRows) {
    const Floats factor = Splat(factors[row]);
    OCTAVO_UNROLLED(v, kFloatVectors) {
      Floats sum = hn::BitCast(kFloat, sums[row][v]);
      if constexpr (kWords) sum = hn::ConvertTo(kFloat, sums[row][v]);
      hn::StoreU(hn::Mul(sum, factor), kFloat, output[row] + v * kLanes);
    }
  }
}

template <bool kWords>
HWY_FLATTEN void MultiplyPanel(ConstRows input, int64_t rows, const float* panel, int64_t depth,
                               const float* factors, Rows output) {
  for (int64_t first = 0; first < rows; first += kTileRows) {
    WithCount<kTileRows>(rows - first, [&](auto count) HWY_ATTR {
      MultiplyTile<kWords, count()>(input.From(first), panel, depth, factors + first,
                                    output.From(first));
    });
  }
}

HWY_FLATTEN inline void MultiplyFloats(ConstRows input, const float* panel, int64_t depth,
                                       const PanelOutput& job) {
  std::array<float, kTileRows> ones;
  ones.fill(1);
  alignas(64) float sums[kTileRows * kFloatPanel];
  for (int64_t first = 0; first < job.rows; first += kTileRows) {
    const int64_t rows = std::min<int64_t>(kTileRows, job.rows - first);
    MultiplyPanel<false>(input.From(first), rows, panel, depth, ones.data(), {sums, kFloatPanel});
    for (float* row = sums; row != sums + rows * kFloatPanel; row += kFloatPanel)
      CombineRows(row, job.bias, kFloatPanel, RowArithmetic::kAdd, row);
    FinishRows<kFloatPanel>(job, first, rows, sums);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
