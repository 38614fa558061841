#if defined(OCTAVO_KERNELS_DIRECT_STEPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DIRECT_STEPS_INL_H_
#undef OCTAVO_KERNELS_DIRECT_STEPS_INL_H_
#else
#define OCTAVO_KERNELS_DIRECT_STEPS_INL_H_
#endif

#include "kernels/convolution/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

inline constexpr int kDirectTilePixels = kAvx512 ? 6 : 4;
inline constexpr int kDirectVectors = kVnni ? 4 : 2;

/// Adds kSteps steps whose products fit 16 bits together. Multiplies go two by two, and then their
/// adds, which keeps the multipliers of AMD's cores the busiest.
template <int kSteps, int kOffsetBytes, int kPixels, int kVectors, class Offset>
HWY_INLINE void AddTogether(const int8_t* weights, const Offset* offsets,
                            const uint8_t* const (&windows)[kPixels],
                            Sums (&sums)[kPixels][kVectors]) {
  // Registers are left for only so many vectors of weights.
  constexpr int kHeld = 3;
  const auto weights_of = [weights](int step, int v) {
    return weights + (step * kVectors + v) * kVectorBytes;
  };
  int64_t offset_of[kSteps];
  Sums held[kVectors][kSteps];
  OCTAVO_UNROLLED(step, kSteps) {
    offset_of[step] = kOffsetBytes * int64_t{offsets[step]};
    OCTAVO_UNROLLED(v, kVectors) held[v][step] = LoadLanes(weights_of(step, v));
  }
  OCTAVO_UNROLLED(i, kPixels) {
    Words products[kVectors];
    OCTAVO_UNROLLED(step, kSteps) {
      const Sums codes = BroadcastFourBytes(windows[i] + offset_of[step]);
      Words more[kVectors];
      OCTAVO_UNROLLED(v, kVectors) {
        more[v] = v * kSteps + step < kHeld ? Pinned(PairProducts(codes, held[v][step]))
                                            : PairProductsFromMemory(codes, weights_of(step, v));
      }
      OCTAVO_UNROLLED(v, kVectors)
      products[v] = Pinned(step == 0 ? more[v] : hn::Add(products[v], more[v]));
    }
    Sums widened[kVectors];
    OCTAVO_UNROLLED(v, kVectors) widened[v] = Pinned(Widened(products[v]));
    OCTAVO_UNROLLED(v, kVectors) sums[i][v] = Accumulate(sums[i][v], widened[v]);
  }
}

/// Adds the job's steps for some windows. `offsets` count in units of kOffsetBytes.
template <int kOffsetBytes = 1, int kPixels, int kVectors, class Offset, class Ahead>
HWY_INLINE void AddSteps(const DirectJob& job, const Offset* offsets,
                         const uint8_t* const (&windows)[kPixels], Ahead& lookahead,
                         Sums (&sums)[kPixels][kVectors]) {
  constexpr int kStepBytes = kVectors * kVectorBytes;
  const int8_t* weights = job.weights;
  const Offset* offset = offsets;

  if constexpr (!kVnni) {
    for (const Offset* last = offset + job.tripled_steps; offset != last; offset += 3) {
      AddTogether<3, kOffsetBytes>(weights, offset, windows, sums);
      weights += 3 * kStepBytes;
      Advance(lookahead);
    }
    for (const Offset* last = offset + job.coupled_steps; offset != last; offset += 2) {
      AddTogether<2, kOffsetBytes>(weights, offset, windows, sums);
      weights += 2 * kStepBytes;
      Advance(lookahead);
    }
  }
  for (const Offset* last = offsets + job.steps; offset != last; ++offset) {
    if constexpr (kVnni) {
      const int64_t step_offset = *offset;
      Sums step[kVectors];
      OCTAVO_UNROLLED(v, kVectors) step[v] = LoadLanes(weights + v * kVectorBytes);
      OCTAVO_UNROLLED(i, kPixels) {
        const Sums codes = BroadcastFourBytes(windows[i] + kOffsetBytes * step_offset);
        OCTAVO_UNROLLED(v, kVectors) sums[i][v] = AddByteProducts(sums[i][v], codes, step[v]);
      }
    } else {
      AddTogether<1, kOffsetBytes>(weights, offset, windows, sums);
    }
    weights += kStepBytes;
    Advance(lookahead);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
