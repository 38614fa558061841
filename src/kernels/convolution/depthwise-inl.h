#if defined(OCTAVO_KERNELS_DEPTHWISE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DEPTHWISE_INL_H_
#undef OCTAVO_KERNELS_DEPTHWISE_INL_H_
#else
#define OCTAVO_KERNELS_DEPTHWISE_INL_H_
#endif

#include "kernels/convolution/output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

inline constexpr int kUnitLanes = kDepthwiseVectors * kLanes;

/// Writes the units of a row, given its pixels two by two.
template <int kVectors>
class UnitWriter {
 public:
  HWY_INLINE explicit UnitWriter(int32_t* to) : to_(to) {}

  /// With VNNI a unit is four bytes, so the first pair yields none.
  HWY_INLINE void Start(Bytes first, Bytes second) {
    // x86 interleaves within each 16-byte block, which undoes this.
    first = Transposed<4>(first);
    second = Transposed<4>(second);
    pairs_[0] = hn::InterleaveLower(kUInt8, first, second);
    pairs_[1] = hn::InterleaveUpper(kUInt8, first, second);
  }

  /// Without VNNI a unit is two int16, so the weights need no pair rule.
  HWY_INLINE void Add(Bytes first, Bytes second) {
    const Words earlier[2] = {hn::BitCast(kInt16, pairs_[0]), hn::BitCast(kInt16, pairs_[1])};
    Start(first, second);
    OCTAVO_UNROLLED(v, kVectors) {
      const Bytes pairs = pairs_[v / 2];
      const Words words = hn::BitCast(kInt16, pairs);
      Sums unit;
      if constexpr (kVnni) {
        unit = hn::BitCast(kInt32, v % 2 == 0 ? hn::InterleaveLower(kInt16, earlier[v / 2], words)
                                              : hn::InterleaveUpper(kInt16, earlier[v / 2], words));
      } else {
        const Bytes zero = hn::Zero(kUInt8);
        unit = hn::BitCast(kInt32, v % 2 == 0 ? hn::InterleaveLower(kUInt8, pairs, zero)
                                              : hn::InterleaveUpper(kUInt8, pairs, zero));
      }
      hn::Store(unit, kInt32, to_ + v * kLanes);
    }
    to_ += kUnitLanes;
  }

 private:
  int32_t* to_;
  Bytes pairs_[2] = {hn::Zero(kUInt8), hn::Zero(kUInt8)};
};

HWY_NOINLINE Bytes LoadLastBytes(const uint8_t* bytes, size_t count) {
  return hn::LoadN(kUInt8, bytes, count);
}

/// Rewrites one row of the padded input.
template <int kVectors>
HWY_NOINLINE void WriteUnits(const DepthwiseJob& job, int64_t padded_row, int32_t* to) {
  const Geometry& g = *job.geometry;
  const uint8_t* const source = job.source;
  const int64_t channels = g.channels;
  const int64_t size = g.batch * g.y.input * g.x.input * channels;
  const int64_t row = padded_row - g.y.pad;
  const int64_t width = row >= 0 && row < g.y.input ? g.x.input : 0;
  const int64_t start = (job.image * g.y.input + row) * g.x.input * channels + job.channel;
  const Bytes padding = hn::Set(kUInt8, g.padding);
  const Bytes flip = hn::Set(kUInt8, g.signed_source ? 0x80 : 0);
  const auto read = [&](int64_t column) HWY_ATTR __attribute__((always_inline)) {
    if (column < 0 || column >= width) return padding;
    const int64_t at = start + column * channels;
    return hn::Xor(flip, HWY_LIKELY(size - at >= kVectorBytes)
                             ? hn::LoadU(kUInt8, source + at)
                             : LoadLastBytes(source + at, size - at));
  };

  UnitWriter<kVectors> writer(to);
  int64_t column = job.columns.first * g.x.stride - g.x.pad;
  if constexpr (kVnni) {
    writer.Start(read(column), read(column + 1));
    column += 2;
  }
  const int64_t end = column + 2 * job.units;
  for (; column < std::min<int64_t>(end, 0); column += 2)
    writer.Add(read(column), read(column + 1));
  if (!g.signed_source && start + (width - 1) * channels + kVectorBytes <= size) {
    for (const int64_t last = std::min(end, width - 1); column < last; column += 2) {
      const uint8_t* pixel = source + start + column * channels;
      writer.Add(hn::LoadU(kUInt8, pixel), hn::LoadU(kUInt8, pixel + channels));
    }
  }
  for (; column < end; column += 2) writer.Add(read(column), read(column + 1));
}

/// Two outputs share each unit at stride 1, and so kPhases is 2; at stride 2 it is 1.
template <int kPhases, int kRowSteps>
HWY_NOINLINE void DepthwiseRows(const DepthwiseJob& job, const Output& output) {
  constexpr int kUnitsPerStep = kVnni ? 2 : 1;
  const Output local = output;
  const WindowAxis vertical = job.geometry->y;
  const int64_t width = job.columns.count;
  const int row_steps = kRowSteps > 0 ? kRowSteps : job.row_steps;
  const int64_t ring_row = job.ring_units * kUnitLanes;
  const int64_t ring_size = vertical.kernel * ring_row;
  const auto write_units = job.vectors > 2   ? WriteUnits<kDepthwiseVectors>
                           : job.vectors > 1 ? WriteUnits<2>
                                             : WriteUnits<1>;

  int64_t next_row = 0;
  // Where the ring has its oldest row.
  int64_t oldest = 0;
  for (int64_t y = job.rows.first; y < job.rows.first + job.rows.count; ++y) {
    const int64_t top = y * vertical.stride;
    for (next_row = std::max(next_row, top); next_row < top + vertical.kernel; ++next_row) {
      write_units(job, next_row, job.ring + oldest);
      oldest = oldest + ring_row == ring_size ? 0 : oldest + ring_row;
    }
    const int64_t pixel =
        (job.image * vertical.output + y) * job.geometry->x.output + job.columns.first;
    for (int64_t x = 0; x < width; x += kDepthwiseTile) {
      const int pixels = std::min<int64_t>(width - x, kDepthwiseTile);
      const int32_t* weights = job.weights;
      const int32_t* ring = job.ring + x / kPhases * kUnitLanes;
      for (int v = 0, vectors = job.vectors; v < vectors; ++v, ring += kLanes) {
        Sums sums[kDepthwiseTile][1];
        OCTAVO_UNROLLED(i, kDepthwiseTile) sums[i][0] = hn::Zero(kInt32);
        int64_t row = oldest;
        do {
          _Pragma("GCC unroll 3") for (int step = 0; step < row_steps; ++step) {
            const int32_t* units = ring + row + step * kUnitsPerStep * kUnitLanes;
            Sums taps[kPhases];
            OCTAVO_UNROLLED(phase, kPhases) taps[phase] = LoadLanes(weights + phase * kLanes);
            OCTAVO_UNROLLED(j, kDepthwiseTile / kPhases) {
              const Sums unit = LoadLanes(units + j * kUnitLanes);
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
        FinishTile(output, local, pixel + x, pixels, job.channel + v * kLanes, sums);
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
  if (job.geometry->x.stride == 1) return DepthwiseRowsByWidth<2>(job, output);
  DepthwiseRowsByWidth<1>(job, output);
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
