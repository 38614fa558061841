#if defined(OCTAVO_KERNELS_INTEGER_TILES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_INTEGER_TILES_INL_H_
#undef OCTAVO_KERNELS_INTEGER_TILES_INL_H_
#else
#define OCTAVO_KERNELS_INTEGER_TILES_INL_H_
#endif

#include "kernels/convolution/direct_steps-inl.h"
#include "kernels/tokens/row_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

inline constexpr int kIntegerPanel = kDirectVectors * kLanes;
/// Rows that are summed before any is finished, so that their activations overlap in time.
inline constexpr int kRowsToFinish = 4 * kDirectTilePixels;

/// Writes the real products of `tiles` tiles of rows, each row a panel long.
template <int kRows, int kVectors>
HWY_NOINLINE void MultiplyCodeTiles(CodeRows input, int64_t tiles, const IntegerPanel& panel,
                                    Lookahead& next, float* products) {
  Lookahead lookahead = next;
  for (; tiles > 0; --tiles, input = input.From(kRows), products += kRows * kIntegerPanel) {
    const uint8_t* windows[kRows];
    Sums sums[kRows][kVectors];
    OCTAVO_UNROLLED(row, kRows) {
      windows[row] = input[row].codes();
      OCTAVO_UNROLLED(v, kVectors) sums[row][v] = hn::Zero(kInt32);
    }
    AddSteps<4>(panel.steps, windows, lookahead, sums);
    OCTAVO_UNROLLED(row, kRows) {
      const Sums zero_point = hn::Set(kInt32, input[row].zero_point);
      const Floats scale = Splat(input[row].scale);
      OCTAVO_UNROLLED(v, kVectors) {
        const Sums centred = hn::Sub(
            sums[row][v], hn::Mul(zero_point, hn::LoadU(kInt32, panel.totals + v * kLanes)));
        hn::Store(hn::Mul(hn::ConvertTo(kFloat, centred), scale), kFloat,
                  products + row * kIntegerPanel + v * kLanes);
      }
    }
  }
  next = lookahead;
}

inline void MultiplyCodes(CodeRows input, const IntegerPanel& panel, const PanelOutput& job) {
  Lookahead lookahead = panel.steps.lookahead;
  alignas(64) float products[kRowsToFinish * kIntegerPanel];
  for (int64_t first = 0; first < job.rows; first += kRowsToFinish) {
    const int64_t rows = std::min<int64_t>(kRowsToFinish, job.rows - first);
    for (int64_t done = 0; done < rows;) {
      WithCount<kDirectTilePixels>(rows - done, [&](auto tile) HWY_ATTR {
        const int64_t tiles = (rows - done) / tile();
        WithCount<kDirectVectors>(panel.steps.vectors, [&](auto vectors) HWY_ATTR {
          MultiplyCodeTiles<decltype(tile)::value, vectors()>(
              input.From(first + done), tiles, panel, lookahead, products + done * kIntegerPanel);
        });
        done += tiles * tile();
      });
    }
    FinishRows(job, first, rows,
               [&, scales = panel.scales, bias = job.bias](int64_t row, int64_t column) HWY_ATTR {
                 return hn::MulAdd(hn::Load(kFloat, products + row * kIntegerPanel + column),
                                   hn::LoadU(kFloat, scales + column),
                                   hn::LoadU(kFloat, bias + column));
               });
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
