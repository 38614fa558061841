#include <algorithm>
#include <vector>

#include "kernels/convolution/convolution_kernel.h"
#include "kernels/convolution/direct_weights.h"

namespace octavo::kernels {
namespace {

/// Weights up to this size stay in the second-level cache from one chunk to the next. Chunks can
/// then be small enough for the first level; otherwise they are large, to read the weights seldom.
constexpr int64_t kResidentWeightBytes = 160 << 10;
constexpr int64_t kSmallChunkBytes = 16 << 10;
constexpr int64_t kLargeChunkBytes = 256 << 10;
constexpr int64_t kLeastChunkTiles = 8;
/// Chunks that are copied overlap by some rows, so they must not be too flat.
constexpr int64_t kLeastCopiedRows = 4;

class DirectKernel final : public ConvolutionKernel {
 public:
  explicit DirectKernel(const KernelRequest& request)
      : ConvolutionKernel(request, "direct"),
        weights_(request.convolution.weights, geometry_, request.vectors, request.weights),
        copies_(geometry_.signed_source || geometry_.y.ReadsPadding() ||
                geometry_.x.ReadsPadding() || weights_.reads_past_window()),
        width_(copies_ ? geometry_.x.Span(geometry_.x.output) : geometry_.x.input),
        tiles_(CeilDiv(geometry_.output_pixels(), vectors_.direct_tile_pixels)),
        offsets_(weights_.ListOffsets(width_ * geometry_.channels)) {
    if (weights_.breaks_pair_rule()) name_ += "+slow_exact_split";
    PlanChunks();
  }

 private:
  void PlanChunks() {
    const Geometry& g = geometry_;
    const int64_t tile = vectors_.direct_tile_pixels;
    const int64_t weight_bytes = g.filters * g.channels / g.groups * g.taps();
    // A copy also holds what the windows step over.
    const auto taken = [&](const WindowAxis& axis) {
      return copies_ ? axis.stride : std::min(axis.stride, axis.kernel);
    };
    const int64_t input_per_pixel = g.channels * taken(g.y) * taken(g.x);
    const bool resident = weight_bytes <= kResidentWeightBytes;
    int64_t pixels = resident ? kSmallChunkBytes / (input_per_pixel + g.filters)
                              : kLargeChunkBytes / input_per_pixel;
    pixels = std::max(pixels, kLeastChunkTiles * tile);
    if (copies_) pixels = std::max(pixels, std::min(kLeastCopiedRows, g.y.output) * g.x.output);

    constexpr int64_t kCyclesToFinish = 4;
    const int64_t threads = ThreadsFor(g.output_pixels() * CeilDiv(g.filters, vectors_.lanes) *
                                       (weights_.blocks()[0].steps + kCyclesToFinish));
    const int64_t blocks = std::ssize(weights_.blocks());
    int64_t chunks = CeilDiv(g.output_pixels(), pixels);
    // Threads that share out the weights all read the whole input, and the reverse.
    if (blocks < 2 * threads || weight_bytes < g.output_pixels() * (input_per_pixel + g.filters)) {
      chunks = RoundUp(chunks, threads);
    }
    SetWork(std::min(chunks, tiles_), blocks, threads);

    pixels = CeilDiv(tiles_, chunks_) * tile;
    windows_at_ = Reserve(pixels * sizeof(uint8_t*));
    if (!copies_) return;
    const int64_t images = std::min(CeilDiv(pixels, g.y.output * g.x.output) + 1, g.batch);
    const int64_t rows = std::min(CeilDiv(pixels, g.x.output) + 1, images * g.y.output);
    copy_at_ = Reserve((g.y.Span(rows) + (images - 1) * g.y.Span(1)) * width_ * g.channels);
  }

  /// Finds the window of each pixel, in the source or in a padded copy of the rows it takes.
  void FindWindows(const uint8_t* source, Interval pixels, uint8_t* copy,
                   const uint8_t** windows) const {
    const Geometry& g = geometry_;
    const int64_t pitch = width_ * g.channels;
    const int64_t image_pixels = g.y.output * g.x.output;
    const int64_t step = g.x.stride * g.channels;
    const int64_t end = pixels.first + pixels.count;
    for (int64_t image = pixels.first / image_pixels; image * image_pixels < end; ++image) {
      const int64_t first = std::max<int64_t>(pixels.first - image * image_pixels, 0);
      int64_t left = std::min(end - image * image_pixels, image_pixels) - first;
      const int64_t first_row = first / g.x.output;
      const uint8_t* top = copy;
      if (copies_) {
        const int64_t rows = g.y.Span(CeilDiv(first + left, g.x.output) - first_row);
        g.CopyPadded(source, image, {first_row * g.y.stride, rows}, {0, width_}, copy);
        copy += rows * pitch;
      } else {
        top = source + (image * g.y.input + first_row * g.y.stride) * pitch;
      }
      for (int64_t row = 0, x = first % g.x.output; left > 0; ++row, x = 0) {
        const uint8_t* window = top + row * g.y.stride * pitch + x * step;
        const int64_t count = std::min(g.x.output - x, left);
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) windows[i] = window + i * step;
        windows += count;
        left -= count;
      }
    }
  }

  void RunChunk(const uint8_t* source, int64_t chunk, Interval blocks, std::byte* scratch,
                const Output& output) const override {
    const int64_t tile = vectors_.direct_tile_pixels;
    const Interval tiles = EvenPart(tiles_, chunks_, chunk);
    const Interval pixels = {
        tiles.first * tile,
        std::min(tiles.count * tile, geometry_.output_pixels() - tiles.first * tile)};
    auto* windows = reinterpret_cast<const uint8_t**>(scratch + windows_at_);
    FindWindows(source, pixels, reinterpret_cast<uint8_t*>(scratch + copy_at_), windows);

    alignas(kCacheLine) int32_t sums[(kMostFinishedPixels + kSpareSumPixels) * kMaxBlockChannels];
    for (int64_t index = blocks.first; index < blocks.first + blocks.count; ++index) {
      const Interval filters = weights_.blocks()[index].filters;
      DirectJob job = weights_.JobFor(index, offsets_, pixels.count);
      for (int64_t done = 0; done < pixels.count; done += kMostFinishedPixels) {
        const int64_t count = std::min<int64_t>(pixels.count - done, kMostFinishedPixels);
        vectors_.direct(job, windows + done, count, sums);
        output.Finish({sums, job.vectors * vectors_.lanes, filters.first, filters.count,
                       pixels.first + done, count});
      }
    }
  }

  DirectWeights weights_;
  bool copies_;
  /// Of the rows that windows lie in.
  int64_t width_;
  int64_t tiles_;
  DirectWeights::Offsets offsets_;
  int64_t windows_at_ = 0;
  int64_t copy_at_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> NewDirectKernel(const KernelRequest& request) {
  return std::make_unique<DirectKernel>(request);
}

}  // namespace octavo::kernels
