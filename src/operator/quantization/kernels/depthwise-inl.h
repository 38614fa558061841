#if defined(OCTAVO_KERNELS_DEPTHWISE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DEPTHWISE_INL_H_
#undef OCTAVO_KERNELS_DEPTHWISE_INL_H_
#else
#define OCTAVO_KERNELS_DEPTHWISE_INL_H_
#endif

#include "operator/quantization/kernels/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE::convolution {

/// Shuffle indices that move each channel's byte to byte `position` of its lane, and clear the
/// rest.
HWY_INLINE Bytes SpreadTo(int position) {
  const Sums others = hn::Set(kInt32, static_cast<int32_t>(0x80808080U & ~(0xFFU << 8 * position)));
  return hn::BitCast(kUInt8, hn::Or(hn::ShiftLeftSame(hn::Iota(kInt32, 0), 8 * position), others));
}

/// Two neighbouring pixels, side by side in each lane.
HWY_INLINE Sums Interleave(const uint8_t* pixel, int64_t channels, Bytes first, Bytes second) {
  return hn::BitCast(
      kInt32, hn::Or(hn::TableLookupBytesOr0(hn::LoadDup128(kUInt8, pixel), first),
                     hn::TableLookupBytesOr0(hn::LoadDup128(kUInt8, pixel + channels), second)));
}

/// A unit is four bytes with VNNI. Without, it is two int16, so the weights need no pair rule.
HWY_INLINE void WriteUnits(const uint8_t* pixel, int64_t channels, int64_t units, int32_t* to) {
  const Bytes first = SpreadTo(kVnni ? 2 : 0);
  const Bytes second = SpreadTo(kVnni ? 3 : 2);
  Sums unit = hn::Zero(kInt32);
  if constexpr (kVnni) {
    unit = Interleave(pixel, channels, first, second);
    pixel += 2 * channels;
  }
  for (const int32_t* last = to + units * kLanes; to != last; to += kLanes) {
    const Sums pair = Interleave(pixel, channels, first, second);
    if constexpr (kVnni) {
      const hn::RebindToUnsigned<decltype(kInt32)> bits;
      unit = hn::Or(pair, hn::BitCast(kInt32, hn::ShiftRight<16>(hn::BitCast(bits, unit))));
    } else {
      unit = pair;
    }
    hn::Store(unit, kInt32, to);
    pixel += 2 * channels;
  }
}

/// Two outputs share each unit at stride 1, and so kPhases is 2; at stride 2 it is 1.
template <int kPhases, int kRowSteps>
HWY_NOINLINE void DepthwiseRows(const DepthwiseJob& shared_job, const Output& output) {
  constexpr int kUnitsPerStep = kVnni ? 2 : 1;
  const DepthwiseJob job = shared_job;
  const Output local = output;
  const int row_steps = kRowSteps > 0 ? kRowSteps : job.row_steps;
  const int64_t ring_row = job.ring_units * kLanes;
  const int64_t ring_size = job.kernel_rows * ring_row;
  const int64_t vector_weights = int64_t{job.kernel_rows} * row_steps * kPhases * kLanes;

  int64_t next_row = 0;
  // Where in its ring a vector has its oldest row.
  int64_t oldest = 0;
  for (int64_t y = 0; y < job.output_rows; ++y) {
    const int64_t top = y * job.row_stride;
    for (next_row = std::max(next_row, top); next_row < top + job.kernel_rows; ++next_row) {
      for (int64_t v = 0; v < job.vectors; ++v) {
        WriteUnits(job.source + next_row * job.source_pitch + v * kLanes, local.channels, job.units,
                   job.ring + v * ring_size + oldest);
      }
      oldest = oldest + ring_row == ring_size ? 0 : oldest + ring_row;
    }
    for (int64_t v = 0; v < job.vectors; ++v) {
      for (int64_t x = 0; x < job.output_width; x += kDepthwiseTile) {
        const int32_t* ring = job.ring + v * ring_size + x / kPhases * kLanes;
        const int32_t* weights = job.weights + v * vector_weights;
        Sums sums[kDepthwiseTile][1];
        OCTAVO_UNROLLED(i, kDepthwiseTile) sums[i][0] = hn::Zero(kInt32);
        int64_t row = oldest;
        do {
          _Pragma("GCC unroll 3") for (int step = 0; step < row_steps; ++step) {
            const int32_t* units = ring + row + step * kUnitsPerStep * kLanes;
            Sums taps[kPhases];
            OCTAVO_UNROLLED(phase, kPhases) taps[phase] = LoadLanes(weights + phase * kLanes);
            OCTAVO_UNROLLED(j, kDepthwiseTile / kPhases) {
              const Sums unit = LoadLanes(units + j * kLanes);
              OCTAVO_UNROLLED(phase, kPhases) {
                Sums& sum = sums[j * kPhases + phase][0];
                sum = kVnni ? AddByteProducts(sum, unit, taps[phase])
                            : AddWordProducts(sum, unit, taps[phase]);
              }
            }
            weights += kPhases * kLanes;
          }
          row = row + ring_row == ring_size ? 0 : row + ring_row;
        } while (row != oldest);
        FinishTile(output, local, job.first_pixel + y * job.output_width + x,
                   std::min<int64_t>(job.output_width - x, kDepthwiseTile),
                   job.channel + v * kLanes, sums);
      }
    }
  }
}

template <int kPhases>
void DepthwiseRowsByWidth(const DepthwiseJob& job, const Output& output) {
  constexpr int kStepsOfThree = kVnni ? 1 : 2;
  constexpr int kStepsOfFive = kStepsOfThree + 1;
  if (job.row_steps == kStepsOfThree) return DepthwiseRows<kPhases, kStepsOfThree>(job, output);
  if (job.row_steps == kStepsOfFive) return DepthwiseRows<kPhases, kStepsOfFive>(job, output);
  DepthwiseRows<kPhases, 0>(job, output);
}

inline void RunDepthwise(const DepthwiseJob& job, const Output& output) {
  if (job.column_stride == 1) return DepthwiseRowsByWidth<2>(job, output);
  DepthwiseRowsByWidth<1>(job, output);
}

}  // namespace octavo::HWY_NAMESPACE::convolution
HWY_AFTER_NAMESPACE();

#endif
