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

/// The next panel's weights, and the next tile's codes. The steps read codes out of order, so the
/// CPU cannot foresee them.
struct TileLookahead {
  Lookahead weights;
  Lookahead codes;
};

HWY_INLINE void Advance(TileLookahead& lookahead) {
  Advance(lookahead.weights);
  if constexpr (kVnni) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may pass the end, as no pointer may.
  __builtin_prefetch(reinterpret_cast<const void*>(lookahead.codes.address));
  lookahead.codes.address += lookahead.codes.stride;
}

/// Writes the real products and bias of `tiles` tiles of rows, each row a panel long.
template <int kRows, int kVectors>
HWY_NOINLINE void MultiplyCodeTiles(CodeRows input, int64_t tiles, const IntegerPanel& panel,
                                    const float* bias, Lookahead& next, float* products) {
  // An iteration reads eight codes of each row, which also has a header.
  TileLookahead lookahead = {next, {0, 10 * kRows}};
  for (; tiles > 0; --tiles, input = input.From(kRows), products += kRows * kIntegerPanel) {
    lookahead.codes.address = reinterpret_cast<uintptr_t>(input.From(kRows).data);
    const uint8_t* windows[kRows];
    Sums sums[kRows][kVectors];
    OCTAVO_UNROLLED(row, kRows) {
      windows[row] = input[row].codes();
      OCTAVO_UNROLLED(v, kVectors) sums[row][v] = hn::Zero(kInt32);
    }
    AddSteps<4>(panel.steps, panel.quads, windows, lookahead, sums);
    OCTAVO_UNROLLED(row, kRows) {
      const Sums zero_point = hn::Set(kInt32, input[row].zero_point);
      const Floats scale = Splat(input[row].scale);
      OCTAVO_UNROLLED(v, kVectors) {
        const Sums centred = hn::Sub(
            sums[row][v], hn::Mul(zero_point, hn::LoadU(kInt32, panel.totals + v * kLanes)));
        const Floats real = hn::MulAdd(hn::Mul(hn::ConvertTo(kFloat, centred), scale),
                                       hn::LoadU(kFloat, panel.scales + v * kLanes),
                                       hn::LoadU(kFloat, bias + v * kLanes));
        hn::Store(real, kFloat, products + row * kIntegerPanel + v * kLanes);
      }
    }
  }
  next = lookahead.weights;
}

HWY_FLATTEN inline void MultiplyCodes(CodeRows input, const IntegerPanel& panel,
                                      const PanelOutput& job) {
  Lookahead lookahead = panel.steps.lookahead;
  alignas(64) float products[kRowsToFinish * kIntegerPanel];
  // The tiles of a last panel leave some of it unwritten.
  if (panel.steps.vectors < kDirectVectors) std::ranges::fill(products, 0);
  for (int64_t first = 0; first < job.rows; first += kRowsToFinish) {
    const int64_t rows = std::min<int64_t>(kRowsToFinish, job.rows - first);
    for (int64_t done = 0; done < rows;) {
      WithCount<kDirectTilePixels>(rows - done, [&](auto tile) HWY_ATTR {
        const int64_t tiles = (rows - done) / tile();
        WithCount<kDirectVectors>(panel.steps.vectors, [&](auto vectors) HWY_ATTR {
          MultiplyCodeTiles<decltype(tile)::value, vectors()>(input.From(first + done), tiles,
                                                              panel, job.bias, lookahead,
                                                              products + done * kIntegerPanel);
        });
        done += tiles * tile();
      });
    }
    FinishRows<kIntegerPanel>(job, first, rows, products);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
