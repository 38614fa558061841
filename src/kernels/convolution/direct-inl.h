#if defined(OCTAVO_KERNELS_DIRECT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DIRECT_INL_H_
#undef OCTAVO_KERNELS_DIRECT_INL_H_
#else
#define OCTAVO_KERNELS_DIRECT_INL_H_
#endif

#include "kernels/convolution/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

inline constexpr int kDirectTilePixels = kAvx512 ? 6 : 4;
inline constexpr int kDirectVectors = kVnni ? 4 : 2;

/// Computes the pixels [begin, end) of the job, kPixels at a time.
template <int kPixels, int kVectors>
HWY_NOINLINE void DirectTiles(const DirectJob& job, const Output& output, int64_t begin,
                              int64_t end) {
  constexpr int kStepBytes = kVectors * kVectorBytes;
  const Output local = output;
  Lookahead lookahead = job.lookahead;
  for (int64_t pixel = begin; pixel < end; pixel += kPixels) {
    const uint8_t* windows[kPixels];
    Sums sums[kPixels][kVectors];
    OCTAVO_UNROLLED(i, kPixels) {
      windows[i] = job.windows[pixel + i];
      OCTAVO_UNROLLED(v, kVectors) sums[i][v] = hn::Zero(kInt32);
    }
    const int8_t* weights = job.weights;
    const int32_t* offset = job.offsets;

    if constexpr (!kVnni) {
      for (const int32_t* last = offset + job.coupled_steps; offset != last; offset += 2) {
        const int64_t first_offset = offset[0];
        const int64_t second_offset = offset[1];
        Sums first[kVectors];
        Sums second[kVectors];
        OCTAVO_UNROLLED(v, kVectors) {
          first[v] = LoadLanes(weights + v * kVectorBytes);
          second[v] = LoadLanes(weights + kStepBytes + v * kVectorBytes);
        }
        OCTAVO_UNROLLED(i, kPixels) {
          const Sums a = BroadcastFourBytes(windows[i] + first_offset);
          Words products[kVectors];
          OCTAVO_UNROLLED(v, kVectors) products[v] = PairProducts(a, first[v]);
          const Sums b = BroadcastFourBytes(windows[i] + second_offset);
          OCTAVO_UNROLLED(v, kVectors) {
            const Words more = v == 1 ? PairProductsFromMemory(b, weights + 3 * kVectorBytes)
                                      : PairProducts(b, second[v]);
            sums[i][v] = AddWords(sums[i][v], hn::Add(products[v], more));
          }
        }
        weights += 2 * kStepBytes;
        Advance(lookahead);
      }
    }
    for (const int32_t* last = job.offsets + job.steps; offset != last; ++offset) {
      const int64_t step_offset = *offset;
      Sums step[kVectors];
      OCTAVO_UNROLLED(v, kVectors) step[v] = LoadLanes(weights + v * kVectorBytes);
      OCTAVO_UNROLLED(i, kPixels) {
        const Sums codes = BroadcastFourBytes(windows[i] + step_offset);
        OCTAVO_UNROLLED(v, kVectors) sums[i][v] = AddByteProducts(sums[i][v], codes, step[v]);
      }
      weights += kStepBytes;
      Advance(lookahead);
    }
    FinishTile(output, local, job.first_pixel + pixel, kPixels, job.channel, sums);
  }
}

template <int kVectors = kDirectVectors>
void RunDirect(const DirectJob& job, const Output& output) {
  if constexpr (kVectors > 1) {
    if (job.vectors < kVectors) return RunDirect<kVectors - 1>(job, output);
  }
  const int64_t tiled = job.pixels - job.pixels % kDirectTilePixels;
  if (tiled > 0) DirectTiles<kDirectTilePixels, kVectors>(job, output, 0, tiled);
  if (tiled < job.pixels) DirectTiles<1, kVectors>(job, output, tiled, job.pixels);
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
