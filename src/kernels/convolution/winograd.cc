// Winograd's F(4x4, 3x3) in integers: a quarter of the multiplies, and the same sums.
//
// The weights' transform is scaled by 24 on each axis to make it whole. (Its last row is scaled by
// 6, and the output transform supplies the other 4.) Transformed weights are then at most 12 * 12 *
// 128 and transformed inputs at most 10 * 10 * 255, so both fit int16. The products add up, modulo
// 2^32, to 576 times the true sum. 9 has an inverse modulo 2^32, which leaves 64 times the sum:
// exact if the sum is below 2^25 in magnitude. That is checked for each filter, against the worst
// input.

#include <algorithm>
#include <span>
#include <vector>

#include "core/parallel.h"
#include "core/text.h"
#include "kernels/convolution/convolution_kernel.h"

namespace octavo::kernels {
namespace {

constexpr int64_t kExactSumLimit = int64_t{1} << 25;
constexpr int kTaps = 9;
/// Weights up to this size stay in the second-level cache, so a chunk can be a few tiles.
constexpr int64_t kResidentTransformedBytes = 320 << 10;
constexpr int64_t kSmallChunkTiles = 6;
constexpr int64_t kLargeChunkTiles = 30;
/// Transforming large weights again in each run costs no more than fetching them from memory, as
/// long as one chunk takes all the tiles.
constexpr int64_t kMostTilesOfTaps = 20;
constexpr int64_t kLeastBytesOfTaps = 2 << 20;

bool SumsStayExact(const Tensor& weights) {
  const int64_t terms = weights.size() / weights.shape()[0];
  const int8_t* filter = weights.values<int8_t>().data();
  for (int64_t i = 0; i < weights.shape()[0]; ++i, filter += terms) {
    int32_t positive = 0;
    int32_t total = 0;
#pragma omp simd reduction(+ : positive, total)
    for (int64_t j = 0; j < terms; ++j) {
      positive += std::max<int8_t>(filter[j], 0);
      total += filter[j];
    }
    if (int64_t{255} * std::max(positive, positive - total) >= kExactSumLimit) return false;
  }
  return true;
}

/// Three rows of `count` numbers become six. Rows lie the given strides apart.
void TransformWeightLine(const int16_t* __restrict from, int64_t from_stride, int64_t count,
                         int16_t* __restrict to, int64_t to_stride) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const int16_t a = from[i];
    const int16_t b = from[from_stride + i];
    const int16_t c = from[2 * from_stride + i];
    to[i] = static_cast<int16_t>(6 * a);
    to[to_stride + i] = static_cast<int16_t>(-4 * (a + b + c));
    to[2 * to_stride + i] = static_cast<int16_t>(-4 * (a - b + c));
    to[3 * to_stride + i] = static_cast<int16_t>(a + 2 * b + 4 * c);
    to[4 * to_stride + i] = static_cast<int16_t>(a - 2 * b + 4 * c);
    to[5 * to_stride + i] = static_cast<int16_t>(6 * c);
  }
}

/// Transforms some blocks of `block` filters each.
void PackBlocks(const Tensor& weights, int64_t block, int64_t begin, int64_t end, Tensor& packed) {
  const int64_t channels = weights.shape()[1];
  const int64_t plane = packed.shape()[2];
  const int64_t pitch = plane + kCacheLine / 2;
  std::vector<int16_t> taps(kTaps * pitch);
  std::vector<int16_t> half_done(3 * kWinogradInputs * pitch);
  for (int64_t index = begin; index < end; ++index) {
    const int64_t filters = std::min(block, weights.shape()[0] - index * block);
    if (filters < block) std::fill(taps.begin(), taps.end(), 0);
    const int8_t* first = &weights.values<int8_t>()[index * block * channels * kTaps];
    for (int64_t channel = 0; channel < channels; ++channel) {
      int16_t* __restrict to = &taps[channel / 2 * 2 * block + channel % 2];
      for (int64_t i = 0; i < filters; ++i) {
        const int8_t* from = first + (i * channels + channel) * kTaps;
#pragma GCC unroll 9
        for (int tap = 0; tap < kTaps; ++tap) to[tap * pitch + 2 * i] = from[tap];
      }
    }
    TransformWeightLine(taps.data(), 3 * pitch, 3 * pitch, half_done.data(), 3 * pitch);
    int16_t* points = &packed.values<int16_t>()[index * kWinogradPoints * plane];
    for (int y = 0; y < kWinogradInputs; ++y) {
      TransformWeightLine(&half_done[y * 3 * pitch], pitch, plane,
                          points + y * kWinogradInputs * plane, plane);
    }
  }
}

/// By block, point, pair of input channels, filter and member of the pair. Empty if the sums would
/// not stay exact.
Tensor PackWeights(const Tensor& weights, int64_t block) {
  if (!SumsStayExact(weights)) return {};
  const int64_t blocks = CeilDiv(weights.shape()[0], block);
  const int64_t plane = RoundUp(weights.shape()[1], 2) * block;
  Tensor packed = Tensor::Uninitialized(DType::kInt16, {blocks, kWinogradPoints, plane});
  ParallelFor(blocks, CeilDiv(kPackedBytesPerThread, 2 * kWinogradPoints * plane),
              [&](int64_t begin, int64_t end, int /*thread*/) {
                PackBlocks(weights, block, begin, end, packed);
              });
  return packed;
}

/// The taps as they are, by block, pair of input channels, vector, tap, filter and member of the
/// pair. Empty if the sums would not stay exact.
Tensor PackTaps(const Tensor& weights, int64_t lanes) {
  if (!SumsStayExact(weights)) return {};
  const int64_t filters = weights.shape()[0];
  const int64_t channels = weights.shape()[1];
  const int64_t block = kWinogradVectors * lanes;
  const int64_t steps = CeilDiv(channels, 2);
  Tensor packed(DType::kInt8, {CeilDiv(filters, block), steps, kTaps * 2 * block});
  ParallelFor(packed.shape()[0], 1, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t filter = begin * block; filter < std::min(end * block, filters); ++filter) {
      const int8_t* from = &weights.values<int8_t>()[filter * channels * kTaps];
      int8_t* first =
          &packed.values<int8_t>()[filter / block * steps * kTaps * 2 * block +
                                   filter % block / lanes * kTaps * 2 * lanes + filter % lanes * 2];
      for (int64_t channel = 0; channel < channels; ++channel, from += kTaps) {
        int8_t* to = first + channel / 2 * kTaps * 2 * block + channel % 2;
#pragma GCC unroll 9
        for (int tap = 0; tap < kTaps; ++tap) to[tap * 2 * lanes] = from[tap];
      }
    }
  });
  return packed;
}

/// The first output of each tile along an axis, phase after phase.
std::vector<int64_t> TileStarts(const WindowAxis& axis) {
  std::vector<int64_t> starts;
  for (int64_t phase = 0; phase < axis.phases(); ++phase) {
    for (int64_t at = phase; at < axis.output; at += kWinogradOutputs * axis.dilation) {
      starts.push_back(at);
    }
  }
  return starts;
}

int OutputsOfTile(const WindowAxis& axis, int64_t start) {
  return static_cast<int>(
      std::min<int64_t>(CeilDiv(axis.output - start, axis.dilation), kWinogradOutputs));
}

class WinogradKernel final : public ConvolutionKernel {
 public:
  WinogradKernel(const KernelRequest& request, std::shared_ptr<const Tensor> weights)
      : ConvolutionKernel(request, "winograd"),
        weights_(std::move(weights)),
        row_starts_(TileStarts(geometry_.y)),
        column_starts_(TileStarts(geometry_.x)),
        tiles_(WinogradTileCount(geometry_)),
        point_stride_(RoundUp(geometry_.channels, 2 * vectors_.lanes)),
        // An odd number of cache lines, so that tiles do not compete for one set.
        tile_stride_((CeilDiv(kWinogradPoints * point_stride_, kCacheLine / 2) | 1) * kCacheLine /
                     2) {
    const int64_t blocks = weights_->shape()[0];
    const int64_t words =
        blocks * kWinogradPoints * geometry_.channels * kWinogradVectors * vectors_.lanes;
    const int64_t threads = ThreadsFor(tiles_ * words / (2 * vectors_.lanes));
    const bool resident = 2 * words <= kResidentTransformedBytes;
    int64_t chunks = CeilDiv(tiles_, resident ? kSmallChunkTiles : kLargeChunkTiles);
    if (blocks < threads) chunks = std::min(RoundUp(chunks, threads), tiles_);
    SetWork(chunks, blocks, threads);

    const int64_t tiles = CeilDiv(tiles_, chunks_);
    rows_at_ = Reserve(kWinogradInputs * geometry_.channels *
                       (std::min(tiles, std::ssize(column_starts_)) * kWinogradOutputs + 2));
    places_at_ = Reserve(tiles * sizeof(WinogradPlace));
    inputs_at_ = Reserve(tiles * tile_stride_ * sizeof(int16_t));
    sums_at_ = Reserve(tiles * kWinogradPoints * kWinogradVectors * vectors_.lanes * 4);
  }

 private:
  void TransformInput(const uint8_t* source, Interval tiles, uint8_t* rows, int16_t* inputs,
                      WinogradPlace* places) const {
    const Geometry& g = geometry_;
    for (int64_t done = 0; done < tiles.count;) {
      const int64_t row = (tiles.first + done) / std::ssize(column_starts_);
      const int64_t column = (tiles.first + done) % std::ssize(column_starts_);
      const int64_t image = row / std::ssize(row_starts_);
      const int64_t y = row_starts_[row % std::ssize(row_starts_)];
      const int64_t first_x = column_starts_[column];
      const int64_t count = std::min(CeilDiv(g.x.output - first_x, kWinogradOutputs * g.x.dilation),
                                     tiles.count - done);
      const int64_t width = count * kWinogradOutputs + 2;
      g.CopyPhase(source, image, {y, kWinogradInputs}, {first_x, width}, rows);
      vectors_.winograd_input(rows, width * g.channels, g.channels,
                              {inputs + done * tile_stride_, count, tile_stride_, point_stride_});
      for (const int64_t x : std::span(column_starts_).subspan(column, count)) {
        places[done++] = {(image * g.y.output + y) * g.x.output + x, OutputsOfTile(g.y, y),
                          OutputsOfTile(g.x, x)};
      }
    }
  }

  void RunChunk(const uint8_t* source, int64_t chunk, Interval blocks, std::byte* scratch,
                const Output& output) const override {
    const Interval tiles = EvenPart(tiles_, chunks_, chunk);
    auto* inputs = reinterpret_cast<int16_t*>(scratch + inputs_at_);
    auto* places = reinterpret_cast<WinogradPlace*>(scratch + places_at_);
    TransformInput(source, tiles, reinterpret_cast<uint8_t*>(scratch + rows_at_), inputs, places);
    const bool are_taps = weights_->dtype() == DType::kInt8;
    for (int64_t block = blocks.first; block < blocks.first + blocks.count; ++block) {
      const int64_t first = block * (weights_->size() / blocks_);
      vectors_.winograd({.tiles = {inputs, tiles.count, tile_stride_, point_stride_},
                         .places = places,
                         .row_step = geometry_.y.dilation * geometry_.x.output,
                         .column_step = geometry_.x.dilation,
                         .channel = block * kWinogradVectors * vectors_.lanes,
                         .weights = are_taps ? nullptr : &weights_->values<int16_t>()[first],
                         .taps = are_taps ? &weights_->values<int8_t>()[first] : nullptr,
                         .steps = CeilDiv(geometry_.channels, 2),
                         .sums = reinterpret_cast<int32_t*>(scratch + sums_at_)},
                        output);
    }
  }

  std::shared_ptr<const Tensor> weights_;
  std::vector<int64_t> row_starts_;
  std::vector<int64_t> column_starts_;
  int64_t tiles_;
  int64_t point_stride_;
  int64_t tile_stride_;
  int64_t rows_at_;
  int64_t places_at_;
  int64_t inputs_at_;
  int64_t sums_at_;
};

}  // namespace

bool WinogradTakes(const Geometry& geometry) {
  const auto takes = [](const WindowAxis& axis) { return axis.kernel == 3 && axis.stride == 1; };
  return takes(geometry.y) && takes(geometry.x);
}

int64_t WinogradTileCount(const Geometry& geometry) {
  return geometry.batch * std::ssize(TileStarts(geometry.y)) * std::ssize(TileStarts(geometry.x));
}

bool WinogradKeepsTaps(const Geometry& geometry) {
  return WinogradTileCount(geometry) <= kMostTilesOfTaps &&
         geometry.filters * geometry.channels * kWinogradPoints * 2 > kLeastBytesOfTaps;
}

std::unique_ptr<Kernel> NewWinogradKernel(const KernelRequest& request) {
  const Tensor& source = request.convolution.weights;
  const int64_t block = kWinogradVectors * request.vectors.lanes;
  const bool keeps_taps = WinogradKeepsTaps(Geometry(request.convolution));
  auto weights = request.weights.Get(source, Cat("winograd ", block, " ", keeps_taps), [&] {
    return keeps_taps ? PackTaps(source, request.vectors.lanes) : PackWeights(source, block);
  });
  if (weights->size() == 0) return nullptr;
  return std::make_unique<WinogradKernel>(request, std::move(weights));
}

}  // namespace octavo::kernels
