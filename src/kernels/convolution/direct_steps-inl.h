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
      const int64_t offset_of[3] = {offset[0], offset[1], offset[2]};
      // Registers are left for only some of the weights.
      Sums held[3];
      OCTAVO_UNROLLED(step, 3) held[step] = LoadLanes(weights + step * kStepBytes);
      OCTAVO_UNROLLED(i, kPixels) {
        Words products[kVectors];
        OCTAVO_UNROLLED(step, 3) {
          const Sums codes = BroadcastFourBytes(windows[i] + kOffsetBytes * offset_of[step]);
          OCTAVO_UNROLLED(v, kVectors) {
            const Words more = v == 0 ? PairProducts(codes, held[step])
                                      : PairProductsFromMemory(
                                            codes, weights + step * kStepBytes + v * kVectorBytes);
            products[v] = Pinned(step == 0 ? more : hn::Add(products[v], more));
          }
        }
        OCTAVO_UNROLLED(v, kVectors) sums[i][v] = Accumulate(sums[i][v], Widened(products[v]));
      }
      weights += 3 * kStepBytes;
      Advance(lookahead);
    }
    for (const Offset* last = offset + job.coupled_steps; offset != last; offset += 2) {
      const int64_t first_offset = offset[0];
      const int64_t second_offset = offset[1];
      Sums first[kVectors];
      Sums second[kVectors];
      OCTAVO_UNROLLED(v, kVectors) {
        first[v] = LoadLanes(weights + v * kVectorBytes);
        second[v] = LoadLanes(weights + kStepBytes + v * kVectorBytes);
      }
      OCTAVO_UNROLLED(i, kPixels) {
        const Sums a = BroadcastFourBytes(windows[i] + kOffsetBytes * first_offset);
        const Sums b = BroadcastFourBytes(windows[i] + kOffsetBytes * second_offset);
        // This order keeps the multipliers of AMD's cores the busiest.
        Words products[kVectors];
        OCTAVO_UNROLLED(v, kVectors) {
          const Words some = PairProducts(a, first[v]);
          const Words more = v == 1 ? PairProductsFromMemory(b, weights + 3 * kVectorBytes)
                                    : PairProducts(b, second[v]);
          products[v] = Pinned(hn::Add(some, more));
        }
        Sums widened[kVectors];
        OCTAVO_UNROLLED(v, kVectors) widened[v] = Pinned(Widened(products[v]));
        OCTAVO_UNROLLED(v, kVectors) sums[i][v] = Accumulate(sums[i][v], widened[v]);
      }
      weights += 2 * kStepBytes;
      Advance(lookahead);
    }
  }
  for (const Offset* last = offsets + job.steps; offset != last; ++offset) {
    const int64_t step_offset = *offset;
    Sums step[kVectors];
    OCTAVO_UNROLLED(v, kVectors) step[v] = LoadLanes(weights + v * kVectorBytes);
    OCTAVO_UNROLLED(i, kPixels) {
      const Sums codes = BroadcastFourBytes(windows[i] + kOffsetBytes * step_offset);
      OCTAVO_UNROLLED(v, kVectors) sums[i][v] = AddByteProducts(sums[i][v], codes, step[v]);
    }
    weights += kStepBytes;
    Advance(lookahead);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
