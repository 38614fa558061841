#if defined(OCTAVO_KERNELS_WINOGRAD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_WINOGRAD_INL_H_
#undef OCTAVO_KERNELS_WINOGRAD_INL_H_
#else
#define OCTAVO_KERNELS_WINOGRAD_INL_H_
#endif

#include "kernels/convolution/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

// The points are 0, 1, -1, 2, -2 and infinity. winograd.cc has the weights' side and the bounds.

HWY_INLINE void TransformInputLine(Words (&d)[kWinogradInputs]) {
  const Words even = hn::Sub(d[4], d[2]);
  const Words odd = hn::Sub(d[3], d[1]);
  const Words even_by_four = hn::Sub(d[4], hn::ShiftLeft<2>(d[2]));
  const Words odd_by_four = hn::Sub(d[3], hn::ShiftLeft<2>(d[1]));
  const Words twice_odd = hn::Add(odd, odd);
  d[0] = hn::Add(hn::ShiftLeft<2>(hn::Sub(d[0], d[2])), even);
  d[5] = hn::Sub(hn::Sub(d[5], d[3]), hn::ShiftLeft<2>(odd));
  d[1] = hn::Add(even_by_four, odd_by_four);
  d[2] = hn::Sub(even_by_four, odd_by_four);
  d[3] = hn::Add(even, twice_odd);
  d[4] = hn::Sub(even, twice_odd);
}

inline void TransformWinogradInput(const uint8_t* rows, int64_t pitch, int64_t channels,
                                   const WinogradTiles& all_tiles) {
  const hn::Rebind<uint8_t, decltype(kInt16)> bytes;
  const WinogradTiles tiles = all_tiles;
  for (int64_t tile = 0; tile < tiles.count; ++tile) {
    for (int64_t channel = 0; channel < channels; channel += 2 * kLanes) {
      const uint8_t* from = rows + tile * kWinogradOutputs * channels + channel;
      Words columns[kWinogradInputs][kWinogradInputs];
      for (auto& column : columns) {
        Words line[kWinogradInputs];
        OCTAVO_UNROLLED(y, kWinogradInputs) {
          line[y] = hn::PromoteTo(kInt16, hn::LoadU(bytes, from + y * pitch));
        }
        TransformInputLine(line);
        OCTAVO_UNROLLED(y, kWinogradInputs) column[y] = line[y];
        from += channels;
      }
      int16_t* to = tiles.data + tile * tiles.tile_stride + channel;
      for (int y = 0; y < kWinogradInputs; ++y) {
        Words line[kWinogradInputs];
        OCTAVO_UNROLLED(x, kWinogradInputs) line[x] = columns[x][y];
        TransformInputLine(line);
        OCTAVO_UNROLLED(x, kWinogradInputs) hn::Store(line[x], kInt16, to + x * tiles.point_stride);
        to += kWinogradInputs * tiles.point_stride;
      }
    }
  }
}

inline constexpr int kWinogradBlock = kWinogradVectors * kLanes;
inline constexpr int kWinogradTileSums = kWinogradPoints * kWinogradBlock;
inline constexpr int kMostTilesAtOnce = 6;

/// Adds to the sums of kTiles tiles at one point, or starts them.
template <int kTiles>
HWY_INLINE void MultiplyTiles(const int16_t* inputs, int64_t tile_stride, const int16_t* weights,
                              int64_t steps, bool starts, Lookahead& lookahead, int32_t* to) {
  Sums sums[kTiles][kWinogradVectors];
  OCTAVO_UNROLLED(i, kTiles) OCTAVO_UNROLLED(v, kWinogradVectors) {
    sums[i][v] =
        starts ? hn::Zero(kInt32) : hn::Load(kInt32, to + i * kWinogradTileSums + v * kLanes);
  }
  for (const int16_t* last = inputs + 2 * steps; inputs != last; inputs += 2) {
    Sums step[kWinogradVectors];
    OCTAVO_UNROLLED(v, kWinogradVectors) step[v] = LoadLanes(weights + v * 2 * kLanes);
    OCTAVO_UNROLLED(i, kTiles) {
      const Sums pair = BroadcastFourBytes(inputs + i * tile_stride);
      OCTAVO_UNROLLED(v, kWinogradVectors) sums[i][v] = AddWordProducts(sums[i][v], pair, step[v]);
    }
    weights += 2 * kWinogradBlock;
    Advance(lookahead);
  }
  OCTAVO_UNROLLED(i, kTiles) OCTAVO_UNROLLED(v, kWinogradVectors) {
    hn::Store(sums[i][v], kInt32, to + i * kWinogradTileSums + v * kLanes);
  }
}

/// Some steps at some points, for all of a job's tiles.
struct WinogradSlice {
  Interval points;
  Interval steps;
  /// By point, step and vector.
  const int16_t* weights;
  int64_t point_stride;
  /// Its stride is for all the groups of tiles together.
  Lookahead lookahead;
};

/// Takes the tiles in groups of kTiles, and then of one fewer.
template <int kTiles>
HWY_NOINLINE void MultiplyPoints(const WinogradJob& job, const WinogradSlice& slice,
                                 int64_t groups) {
  const WinogradTiles tiles = job.tiles;
  const int64_t steps = slice.steps.count;
  const bool starts = slice.steps.first == 0;
  const int64_t full_groups = tiles.count - groups * (kTiles - 1);
  const int64_t stride = (slice.lookahead.stride + groups - 1) / groups;
  for (int64_t i = 0; i < slice.points.count; ++i) {
    const int64_t point = slice.points.first + i;
    const int16_t* weights = slice.weights + i * slice.point_stride;
    const int16_t* inputs = tiles.data + point * tiles.point_stride + 2 * slice.steps.first;
    int32_t* sums = job.sums + point * kWinogradBlock;
    Lookahead lookahead = {slice.lookahead.address + i * steps * slice.lookahead.stride, stride};
    int64_t tile = 0;
    for (; tile < full_groups * kTiles; tile += kTiles) {
      MultiplyTiles<kTiles>(inputs + tile * tiles.tile_stride, tiles.tile_stride, weights, steps,
                            starts, lookahead, sums + tile * kWinogradTileSums);
    }
    if constexpr (kTiles > 1) {
      for (; tile < tiles.count; tile += kTiles - 1) {
        MultiplyTiles<kTiles - 1>(inputs + tile * tiles.tile_stride, tiles.tile_stride, weights,
                                  steps, starts, lookahead, sums + tile * kWinogradTileSums);
      }
    }
  }
}

inline void MultiplySlice(const WinogradJob& job, const WinogradSlice& slice) {
  static constexpr decltype(&MultiplyPoints<1>) kByTiles[kMostTilesAtOnce] = {
      MultiplyPoints<1>, MultiplyPoints<2>, MultiplyPoints<3>,
      MultiplyPoints<4>, MultiplyPoints<5>, MultiplyPoints<6>};
  const int64_t groups = (job.tiles.count + kMostTilesAtOnce - 1) / kMostTilesAtOnce;
  kByTiles[(job.tiles.count - 1) / groups](job, slice, groups);
}

/// One of the six numbers that the weights' transform makes of three, but for its factor.
template <int kPoint>
HWY_INLINE Words WeightsAtPoint(Words a, Words b, Words c) {
  if constexpr (kPoint == 0 || kPoint == 5) return kPoint == 0 ? a : c;
  if constexpr (kPoint == 1) return hn::Add(hn::Add(a, c), b);
  if constexpr (kPoint == 2) return hn::Sub(hn::Add(a, c), b);
  const Words even = hn::Add(a, hn::ShiftLeft<2>(c));
  return kPoint == 3 ? hn::Add(even, hn::Add(b, b)) : hn::Sub(even, hn::Add(b, b));
}

/// Weights that are transformed as they are needed go so many steps at a time.
inline constexpr int kWinogradSliceSteps = 43;
/// With a cache line to spare, so that the points do not compete for one set.
inline constexpr int64_t kSlicePlane = kWinogradSliceSteps * 2 * kWinogradBlock + kCacheLine / 2;

/// Transforms some vectors of taps for one row of points, and leaves out the factors.
template <int kRow>
HWY_NOINLINE void TransformWeightRow(const int8_t* taps, int64_t vectors, int16_t* to) {
  const hn::Rebind<int8_t, decltype(kInt16)> bytes;
  constexpr int kWords = 2 * kLanes;
  for (const int16_t* last = to + vectors * kWords; to != last; to += kWords, taps += 9 * kWords) {
    Words tap[9];
    OCTAVO_UNROLLED(i, 9) tap[i] = hn::PromoteTo(kInt16, hn::LoadU(bytes, taps + i * kWords));
    Words row[3];
    OCTAVO_UNROLLED(x, 3) row[x] = WeightsAtPoint<kRow>(tap[x], tap[3 + x], tap[6 + x]);
    hn::Store(WeightsAtPoint<0>(row[0], row[1], row[2]), kInt16, to);
    hn::Store(WeightsAtPoint<1>(row[0], row[1], row[2]), kInt16, to + kSlicePlane);
    hn::Store(WeightsAtPoint<2>(row[0], row[1], row[2]), kInt16, to + 2 * kSlicePlane);
    hn::Store(WeightsAtPoint<3>(row[0], row[1], row[2]), kInt16, to + 3 * kSlicePlane);
    hn::Store(WeightsAtPoint<4>(row[0], row[1], row[2]), kInt16, to + 4 * kSlicePlane);
    hn::Store(WeightsAtPoint<5>(row[0], row[1], row[2]), kInt16, to + 5 * kSlicePlane);
  }
}

/// Transforms a few weights at a time, which stay in the first-level cache until they are used.
inline void MultiplyByTaps(const WinogradJob& job) {
  static constexpr decltype(&TransformWeightRow<0>) kByRow[kWinogradInputs] = {
      TransformWeightRow<0>, TransformWeightRow<1>, TransformWeightRow<2>,
      TransformWeightRow<3>, TransformWeightRow<4>, TransformWeightRow<5>};
  constexpr int64_t kStepTaps = 9 * 2 * kWinogradBlock;
  alignas(64) int16_t weights[kWinogradInputs * kSlicePlane];
  for (int64_t first = 0; first < job.steps; first += kWinogradSliceSteps) {
    const int64_t steps = std::min<int64_t>(job.steps - first, kWinogradSliceSteps);
    const int8_t* taps = job.taps + first * kStepTaps;
    for (int y = 0; y < kWinogradInputs; ++y) {
      kByRow[y](taps, steps * kWinogradVectors, weights);
      const int64_t ahead = (kWinogradInputs + y) * steps * kStepTaps / kWinogradInputs;
      MultiplySlice(job,
                    {{y * kWinogradInputs, kWinogradInputs},
                     {first, steps},
                     weights,
                     kSlicePlane,
                     {reinterpret_cast<uintptr_t>(taps) + ahead, kStepTaps / kWinogradPoints}});
    }
  }
  // The factors that the transform left out.
  constexpr int32_t kFactors[kWinogradInputs] = {6, -4, -4, 1, 1, 6};
  for (int point = 0; point < kWinogradPoints; ++point) {
    const Sums factor =
        hn::Set(kInt32, kFactors[point / kWinogradInputs] * kFactors[point % kWinogradInputs]);
    for (int64_t tile = 0; tile < job.tiles.count; ++tile) {
      OCTAVO_UNROLLED(v, kWinogradVectors) {
        int32_t* sums = job.sums + tile * kWinogradTileSums + point * kWinogradBlock + v * kLanes;
        hn::Store(hn::Mul(hn::Load(kInt32, sums), factor), kInt32, sums);
      }
    }
  }
}

/// Reads six vectors, `stride` lanes apart.
HWY_INLINE void TransformOutputLine(const int32_t* from, int stride,
                                    Sums (&line)[kWinogradOutputs]) {
  Sums m[kWinogradInputs];
  OCTAVO_UNROLLED(i, kWinogradInputs) m[i] = hn::Load(kInt32, from + i * stride);
  const Sums sum_at_one = hn::Add(m[1], m[2]);
  const Sums difference_at_one = hn::Sub(m[1], m[2]);
  const Sums sum_at_two = hn::Add(m[3], m[4]);
  const Sums difference_at_two = hn::Sub(m[3], m[4]);
  const Sums twice = hn::Add(difference_at_two, difference_at_two);
  line[0] = hn::Add(hn::Add(m[0], sum_at_one), sum_at_two);
  line[1] = hn::Add(difference_at_one, twice);
  line[2] = hn::Add(sum_at_one, hn::ShiftLeft<2>(sum_at_two));
  line[3] = hn::Add(difference_at_one, hn::ShiftLeft<2>(hn::Add(twice, m[5])));
}

/// Writes a tile's four rows of sums, `pitch` lanes apart.
template <int kVectors>
HWY_INLINE void TransformOutputTile(const int32_t* points, int32_t* to, int pitch) {
  // The transforms leave 576 = 9 * 64 times each sum, modulo 2^32.
  const Sums inverse_of_nine = hn::Set(kInt32, 0x38E38E39);
  alignas(64) int32_t rows[kWinogradOutputs][kWinogradInputs * kWinogradBlock];
  for (int x = 0; x < kWinogradInputs; ++x) {
    OCTAVO_UNROLLED(v, kVectors) {
      const int at = x * kWinogradBlock + v * kLanes;
      Sums line[kWinogradOutputs];
      TransformOutputLine(points + at, kWinogradInputs * kWinogradBlock, line);
      OCTAVO_UNROLLED(y, kWinogradOutputs) hn::Store(line[y], kInt32, rows[y] + at);
    }
  }
  for (int y = 0; y < kWinogradOutputs; ++y) {
    OCTAVO_UNROLLED(v, kVectors) {
      Sums line[kWinogradOutputs];
      TransformOutputLine(rows[y] + v * kLanes, kWinogradBlock, line);
      OCTAVO_UNROLLED(x, kWinogradOutputs) {
        hn::Store(hn::ShiftRight<6>(hn::Mul(line[x], inverse_of_nine)), kInt32,
                  to + y * pitch + x * kWinogradBlock + v * kLanes);
      }
    }
  }
}

/// Tiles that lie side by side are finished together, row by row.
template <int kVectors>
HWY_NOINLINE void FinishWinogradTiles(const WinogradJob& job, const Output& output) {
  constexpr int kMostColumns = kMostTilesAtOnce * kWinogradOutputs;
  constexpr int kPitch = (kMostColumns + kSpareSumPixels) * kWinogradBlock;
  alignas(64) int32_t sums[kWinogradOutputs * kPitch];
  const int64_t channels = std::min<int64_t>(output.channels - job.channel, kWinogradBlock);
  for (int64_t tile = 0; tile < job.tiles.count;) {
    const WinogradPlace first = job.places[tile];
    int columns = 0;
    do {
      TransformOutputTile<kVectors>(job.sums + tile * kWinogradTileSums,
                                    sums + columns * kWinogradBlock, kPitch);
      columns += job.places[tile++].columns;
    } while (tile < job.tiles.count && columns + kWinogradOutputs <= kMostColumns &&
             job.places[tile].rows == first.rows &&
             job.places[tile].first_pixel == first.first_pixel + columns * job.column_step);
    for (int y = 0; y < first.rows; ++y) {
      output.Finish({sums + y * kPitch, kWinogradBlock, job.channel, channels,
                     first.first_pixel + y * job.row_step, columns, job.column_step});
    }
  }
}

inline void RunWinograd(const WinogradJob& job, const Output& output) {
  constexpr int64_t kLookaheadBytes = 8192;
  constexpr int64_t kStepBytes = 4 * kWinogradBlock;
  if (job.weights == nullptr) {
    MultiplyByTaps(job);
  } else {
    const int64_t ahead = std::max(job.steps * kStepBytes, kLookaheadBytes);
    MultiplySlice(job, {{0, kWinogradPoints},
                        {0, job.steps},
                        job.weights,
                        job.steps * 2 * kWinogradBlock,
                        {reinterpret_cast<uintptr_t>(job.weights) + ahead, kStepBytes}});
  }
  if (output.channels - job.channel > kLanes) {
    FinishWinogradTiles<2>(job, output);
  } else {
    FinishWinogradTiles<1>(job, output);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
