#if defined(OCTAVO_KERNELS_DIRECT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DIRECT_INL_H_
#undef OCTAVO_KERNELS_DIRECT_INL_H_
#else
#define OCTAVO_KERNELS_DIRECT_INL_H_
#endif

#include "kernels/convolution/direct_steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// Stores the sums of so many windows, kPixels at a time.
template <int kPixels, int kVectors>
HWY_NOINLINE void DirectTiles(DirectJob& shared, const uint8_t* const* starts, int64_t pixels,
                              int32_t* to) {
  DirectJob job = shared;
  for (const uint8_t* const* last = starts + pixels; starts != last; starts += kPixels) {
    const uint8_t* windows[kPixels];
    Sums sums[kPixels][kVectors];
    OCTAVO_UNROLLED(i, kPixels) {
      windows[i] = starts[i];
      OCTAVO_UNROLLED(v, kVectors) sums[i][v] = hn::Zero(kInt32);
    }
    AddSteps(job, job.offsets, windows, job.lookahead, sums);
    OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) {
      hn::Store(sums[i][v], kInt32, to + (i * kVectors + v) * kLanes);
    }
    to += kPixels * kVectors * kLanes;
  }
  shared.lookahead = job.lookahead;
}

template <int kVectors = kDirectVectors>
void RunDirect(DirectJob& job, const uint8_t* const* windows, int64_t pixels, int32_t* sums) {
  if constexpr (kVectors > 1) {
    if (job.vectors < kVectors) return RunDirect<kVectors - 1>(job, windows, pixels, sums);
  }
  const int64_t tiled = pixels - pixels % kDirectTilePixels;
  if (tiled > 0) DirectTiles<kDirectTilePixels, kVectors>(job, windows, tiled, sums);
  if (tiled == pixels) return;
  DirectTiles<1, kVectors>(job, windows + tiled, pixels - tiled, sums + tiled * kVectors * kLanes);
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
