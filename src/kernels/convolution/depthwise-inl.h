#if defined(OCTAVO_KERNELS_DEPTHWISE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_DEPTHWISE_INL_H_
#undef OCTAVO_KERNELS_DEPTHWISE_INL_H_
#else
#define OCTAVO_KERNELS_DEPTHWISE_INL_H_
#endif

#include "kernels/convolution/multiply-inl.h"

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

/// Where the input of a job's phase lies, in bytes.
struct PhaseBytes {
  int64_t start;
  int64_t row_pitch;
  int64_t column_pitch;
  /// Of the whole source.
  int64_t size;
};

/// Rewrites one row of the padded input.
template <int kVectors>
HWY_NOINLINE void WriteUnits(const DepthwiseJob& job, const PhaseBytes& bytes, int64_t padded_row,
                             int32_t* to) {
  const Geometry& g = *job.geometry;
  const uint8_t* const source = job.source;
  const int64_t pitch = bytes.column_pitch;
  const int64_t size = bytes.size;
  const int64_t row = padded_row - job.y.pad;
  const int64_t width = row >= 0 && row < job.y.input ? job.x.input : 0;
  const int64_t start = bytes.start + row * bytes.row_pitch;
  const Bytes padding = hn::Set(kUInt8, g.padding);
  const Bytes flip = hn::Set(kUInt8, g.signed_source ? 0x80 : 0);
  const auto read = [&](int64_t column) HWY_ATTR __attribute__((always_inline)) {
    if (column < 0 || column >= width) return padding;
    const int64_t at = start + column * pitch;
    return hn::Xor(flip, HWY_LIKELY(size - at >= kVectorBytes)
                             ? hn::LoadU(kUInt8, source + at)
                             : LoadLastBytes(source + at, size - at));
  };

  UnitWriter<kVectors> writer(to);
  int64_t column = job.x.InputAt(job.columns.first, 0);
  if constexpr (kVnni) {
    writer.Start(read(column), read(column + 1));
    column += 2;
  }
  const int64_t end = column + 2 * job.units;
  for (; column < std::min<int64_t>(end, 0); column += 2)
    writer.Add(read(column), read(column + 1));
  if (!g.signed_source && start + (width - 1) * pitch + kVectorBytes <= size) {
    for (const int64_t last = std::min(end, width - 1); column < last; column += 2) {
      const uint8_t* pixel = source + start + column * pitch;
      writer.Add(hn::LoadU(kUInt8, pixel), hn::LoadU(kUInt8, pixel + pitch));
    }
  }
  for (; column < end; column += 2) writer.Add(read(column), read(column + 1));
}

/// The rows of units under one row of outputs.
struct Ring {
  const int32_t* units;
  int64_t oldest;
  int64_t row_size;
  int64_t size;
};

/// Stores the sums of kTile outputs, the first of which reads `units`. Two outputs share each unit
/// at stride 1, and so kSharers is 2; at stride 2 it is 1.
template <int kSharers, int kRowSteps, int kTile>
HWY_INLINE void DepthwiseTile(const DepthwiseJob& job, const Ring ring, const int32_t* units,
                              int32_t* to) {
  constexpr int kUnitsPerStep = kVnni ? 2 : 1;
  const int row_steps = kRowSteps > 0 ? kRowSteps : job.row_steps;
  const int32_t* weights = job.weights;
  for (const int32_t* last = units + job.vectors * kLanes; units != last; units += kLanes) {
    Sums sums[kTile];
    OCTAVO_UNROLLED(i, kTile) sums[i] = hn::Zero(kInt32);
    int64_t row = ring.oldest;
    do {
      _Pragma("GCC unroll 4") for (int step = 0; step < row_steps; ++step) {
        const int32_t* first = units + row + step * kUnitsPerStep * kUnitLanes;
        Sums taps[kSharers];
        OCTAVO_UNROLLED(i, kSharers) taps[i] = LoadLanes(weights + i * kLanes);
        OCTAVO_UNROLLED(j, kTile / kSharers) {
          const Sums unit = LoadLanes(first + j * kUnitLanes);
          OCTAVO_UNROLLED(i, kSharers) {
            Sums& sum = sums[j * kSharers + i];
            sum = kVnni ? AddByteProducts(sum, unit, taps[i]) : AddWordProducts(sum, unit, taps[i]);
          }
        }
        weights += kSharers * kLanes;
      }
      row = row + ring.row_size == ring.size ? 0 : row + ring.row_size;
    } while (row != ring.oldest);
    OCTAVO_UNROLLED(i, kTile) hn::Store(sums[i], kInt32, to + i * kUnitLanes);
    to += kLanes;
  }
}

/// The sums of `count` outputs from column `x` of the job on.
template <int kSharers, int kRowSteps>
HWY_NOINLINE void DepthwiseRun(const DepthwiseJob& job, const Ring& shared, int64_t x,
                               int64_t count, int32_t* to) {
  const Ring ring = shared;
  const int32_t* units = ring.units + x / kSharers * kUnitLanes;
  for (; count > 6; count -= kDepthwiseTile) {
    DepthwiseTile<kSharers, kRowSteps, kDepthwiseTile>(job, ring, units, to);
    units += kDepthwiseTile / kSharers * kUnitLanes;
    to += kDepthwiseTile * kUnitLanes;
  }
  if (count > 4) return DepthwiseTile<kSharers, kRowSteps, 6>(job, ring, units, to);
  if (count > 2) return DepthwiseTile<kSharers, kRowSteps, 4>(job, ring, units, to);
  if (count > 0) DepthwiseTile<kSharers, kRowSteps, 2>(job, ring, units, to);
}

template <int kSharers>
auto DepthwiseRunFor(int row_steps) {
  constexpr int kStepsOfThree = kVnni ? 1 : 2;
  if (row_steps == kStepsOfThree) return DepthwiseRun<kSharers, kStepsOfThree>;
  if (row_steps == kStepsOfThree + 1) return DepthwiseRun<kSharers, kStepsOfThree + 1>;
  if (row_steps == kStepsOfThree + 2) return DepthwiseRun<kSharers, kStepsOfThree + 2>;
  return DepthwiseRun<kSharers, 0>;
}

inline void RunDepthwise(const DepthwiseJob& job, const Output& output) {
  // Few, since the ring shares the first-level cache with their sums.
  constexpr int64_t kMostPixels = kAvx512 ? 24 : 32;
  const Geometry& g = *job.geometry;
  const int64_t top_row = job.image * g.y.input + g.y.FirstInputOfPhase(job.y_phase);
  const PhaseBytes bytes = {
      .start =
          (top_row * g.x.input + g.x.FirstInputOfPhase(job.x_phase)) * g.channels + job.channel,
      .row_pitch = g.y.dilation * g.x.input * g.channels,
      .column_pitch = g.x.dilation * g.channels,
      .size = g.batch * g.y.input * g.x.input * g.channels};
  const auto write_units = job.vectors > 2   ? WriteUnits<kDepthwiseVectors>
                           : job.vectors > 1 ? WriteUnits<2>
                                             : WriteUnits<1>;
  const auto run =
      job.x.stride == 1 ? DepthwiseRunFor<2>(job.row_steps) : DepthwiseRunFor<1>(job.row_steps);
  Ring ring = {.units = job.ring, .row_size = job.ring_units * kUnitLanes};
  ring.size = job.y.kernel * ring.row_size;

  alignas(64) int32_t sums[(kMostPixels + kSpareSumPixels) * kUnitLanes];
  SumTile tile = {.sums = sums,
                  .pitch = kUnitLanes,
                  .channel = job.channel,
                  .channels = std::min<int64_t>(g.channels - job.channel, kUnitLanes),
                  .pixel_step = g.x.dilation};
  int64_t next_row = 0;
  for (int64_t y = job.rows.first; y < job.rows.first + job.rows.count; ++y) {
    const int64_t top = y * job.y.stride;
    for (next_row = std::max(next_row, top); next_row < top + job.y.kernel; ++next_row) {
      write_units(job, bytes, next_row, job.ring + ring.oldest);
      ring.oldest = ring.oldest + ring.row_size == ring.size ? 0 : ring.oldest + ring.row_size;
    }
    const int64_t row = job.image * g.y.output + y * g.y.dilation + job.y_phase;
    for (int64_t x = 0; x < job.columns.count; x += kMostPixels) {
      const int64_t count = std::min(job.columns.count - x, kMostPixels);
      const int64_t pixel = row * g.x.output + (job.columns.first + x) * g.x.dilation + job.x_phase;
      // The rows of a small map are finished together.
      if (tile.pixels + count > kMostPixels ||
          pixel != tile.pixel + tile.pixels * tile.pixel_step) {
        if (tile.pixels > 0) output.Finish(tile);
        tile.pixel = pixel;
        tile.pixels = 0;
      }
      run(job, ring, x, count, sums + tile.pixels * kUnitLanes);
      tile.pixels += count;
    }
  }
  if (tile.pixels > 0) output.Finish(tile);
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
