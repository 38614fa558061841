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

template <int kRows>
HWY_NOINLINE void MultiplyFloatTile(ConstRows input, const float* panel, int64_t depth,
                                    Rows output) {
  Floats sums[kRows][kFloatVectors];
  OCTAVO_UNROLLED(row, kRows) { OCTAVO_UNROLLED(v, kFloatVectors) sums[row][v] = hn::Zero(kFloat); }
#pragma GCC unroll 2
  for (int64_t k = 0; k < depth; ++k, panel += kFloatPanel) {
    Floats weights[kFloatVectors];
    OCTAVO_UNROLLED(v, kFloatVectors) weights[v] = hn::Load(kFloat, panel + v * kLanes);
    OCTAVO_UNROLLED(row, kRows) {
      const Floats x = Splat(input[row][k]);
      OCTAVO_UNROLLED(v, kFloatVectors) sums[row][v] = hn::MulAdd(x, weights[v], sums[row][v]);
    }
  }
  OCTAVO_UNROLLED(row, kRows) {
    OCTAVO_UNROLLED(v, kFloatVectors) hn::StoreU(sums[row][v], kFloat, output[row] + v * kLanes);
  }
}

inline void MultiplyPlainly(ConstRows input, int64_t rows, const float* panel, int64_t depth,
                            Rows output) {
  for (int64_t first = 0; first < rows; first += kTileRows) {
    WithCount<kTileRows>(rows - first, [&](auto count) HWY_ATTR {
      MultiplyFloatTile<count()>(input.From(first), panel, depth, output.From(first));
    });
  }
}

HWY_FLATTEN inline void MultiplyFloats(ConstRows input, const float* panel, int64_t depth,
                                       const PanelOutput& job) {
  alignas(64) float sums[kTileRows * kFloatPanel];
  for (int64_t first = 0; first < job.rows; first += kTileRows) {
    const int64_t rows = std::min<int64_t>(kTileRows, job.rows - first);
    MultiplyPlainly(input.From(first), rows, panel, depth, {sums, kFloatPanel});
    for (float* row = sums; row != sums + rows * kFloatPanel; row += kFloatPanel)
      CombineRows(row, job.bias, kFloatPanel, RowArithmetic::kAdd, row);
    FinishRows<kFloatPanel>(job, first, rows, sums);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
