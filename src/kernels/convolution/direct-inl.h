#if defined(OCTAVO_KERNELS_DIRECT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DIRECT_INL_H_
#undef OCTAVO_KERNELS_DIRECT_INL_H_
#else
#define OCTAVO_KERNELS_DIRECT_INL_H_
#endif

#include "kernels/convolution/direct_steps-inl.h"
#include "kernels/convolution/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// Computes the pixels [begin, end) of the job, kPixels at a time.
template <int kPixels, int kVectors>
HWY_NOINLINE void DirectTiles(const DirectJob& job, const Output& output, int64_t begin,
                              int64_t end) {
  const Output local = output;
  Lookahead lookahead = job.lookahead;
  for (int64_t pixel = begin; pixel < end; pixel += kPixels) {
    const uint8_t* windows[kPixels];
    Sums sums[kPixels][kVectors];
    OCTAVO_UNROLLED(i, kPixels) {
      windows[i] = job.windows[pixel + i];
      OCTAVO_UNROLLED(v, kVectors) sums[i][v] = hn::Zero(kInt32);
    }
    AddSteps(job, job.offsets, windows, lookahead, sums);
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
