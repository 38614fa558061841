#if defined(OCTAVO_KERNELS_WINOGRAD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_WINOGRAD_INL_H_
#undef OCTAVO_KERNELS_WINOGRAD_INL_H_
#else
#define OCTAVO_KERNELS_WINOGRAD_INL_H_
#endif

#include "kernels/convolution/output-inl.h"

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

/// The sums of kTiles tiles at one point.
template <int kTiles>
HWY_INLINE void MultiplyTiles(const int16_t* inputs, int64_t tile_stride, const int16_t* weights,
                              int64_t steps, Lookahead& lookahead, int32_t* to) {
  Sums sums[kTiles][kWinogradVectors];
  OCTAVO_UNROLLED(i, kTiles) OCTAVO_UNROLLED(v, kWinogradVectors) sums[i][v] = hn::Zero(kInt32);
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

/// The same for every tile and point, in groups of kTiles and then of one fewer.
template <int kTiles>
HWY_NOINLINE void MultiplyPoints(const WinogradJob& job, int64_t groups) {
  constexpr int64_t kLookaheadBytes = 8192;
  const WinogradTiles tiles = job.tiles;
  const int64_t steps = job.steps;
  const int64_t point_weights = steps * 2 * kWinogradBlock;
  const int64_t full_groups = tiles.count - groups * (kTiles - 1);
  const int64_t stride = (4 * kWinogradBlock + groups - 1) / groups;
  for (int point = 0; point < kWinogradPoints; ++point) {
    const int16_t* weights = job.weights + point * point_weights;
    const int16_t* inputs = tiles.data + point * tiles.point_stride;
    int32_t* sums = job.sums + point * kWinogradBlock;
    Lookahead lookahead = {
        reinterpret_cast<uintptr_t>(weights) + std::max(2 * point_weights, kLookaheadBytes),
        stride};
    int64_t tile = 0;
    for (; tile < full_groups * kTiles; tile += kTiles) {
      MultiplyTiles<kTiles>(inputs + tile * tiles.tile_stride, tiles.tile_stride, weights, steps,
                            lookahead, sums + tile * kWinogradTileSums);
    }
    if constexpr (kTiles > 1) {
      for (; tile < tiles.count; tile += kTiles - 1) {
        MultiplyTiles<kTiles - 1>(inputs + tile * tiles.tile_stride, tiles.tile_stride, weights,
                                  steps, lookahead, sums + tile * kWinogradTileSums);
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

template <int kVectors>
HWY_NOINLINE void FinishWinogradTiles(const WinogradJob& job, const Output& output) {
  // The transforms leave 576 = 9 * 64 times each sum, modulo 2^32.
  const Sums inverse_of_nine = hn::Set(kInt32, 0x38E38E39);
  const Output local = output;
  for (int64_t tile = 0; tile < job.tiles.count; ++tile) {
    alignas(64) int32_t rows[kWinogradOutputs][kWinogradInputs * kWinogradBlock];
    const int32_t* points = job.sums + tile * kWinogradTileSums;
    for (int x = 0; x < kWinogradInputs; ++x) {
      OCTAVO_UNROLLED(v, kVectors) {
        const int at = x * kWinogradBlock + v * kLanes;
        Sums line[kWinogradOutputs];
        TransformOutputLine(points + at, kWinogradInputs * kWinogradBlock, line);
        OCTAVO_UNROLLED(y, kWinogradOutputs) hn::Store(line[y], kInt32, rows[y] + at);
      }
    }
    const WinogradPlace place = job.places[tile];
    for (int y = 0; y < place.rows; ++y) {
      Sums sums[kWinogradOutputs][kVectors];
      OCTAVO_UNROLLED(v, kVectors) {
        Sums line[kWinogradOutputs];
        TransformOutputLine(rows[y] + v * kLanes, kWinogradBlock, line);
        OCTAVO_UNROLLED(x, kWinogradOutputs) {
          sums[x][v] = hn::ShiftRight<6>(hn::Mul(line[x], inverse_of_nine));
        }
      }
      FinishTile(output, local, place.first_pixel + y * job.output_width, place.columns,
                 job.channel, sums);
    }
  }
}

inline void RunWinograd(const WinogradJob& job, const Output& output) {
  static constexpr void (*kByTiles[kMostTilesAtOnce])(const WinogradJob&, int64_t) = {
      MultiplyPoints<1>, MultiplyPoints<2>, MultiplyPoints<3>,
      MultiplyPoints<4>, MultiplyPoints<5>, MultiplyPoints<6>};
  const int64_t groups = (job.tiles.count + kMostTilesAtOnce - 1) / kMostTilesAtOnce;
  kByTiles[(job.tiles.count - 1) / groups](job, groups);
  if (output.channels - job.channel > kLanes) {
    FinishWinogradTiles<2>(job, output);
  } else {
    FinishWinogradTiles<1>(job, output);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
