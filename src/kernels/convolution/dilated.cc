// A window that lies largely on padding is run tap by tap, each as a 1x1 layer over the pixels for
// which it falls on the input. What the padding adds to the other sums is known beforehand.

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/text.h"
#include "kernels/convolution/convolution_kernel.h"
#include "kernels/convolution/direct_weights.h"

namespace octavo::kernels {
namespace {

/// The input of a chunk should stay in the second-level cache.
constexpr int64_t kTapChunkBytes = 192 << 10;

/// By tap and filter, and then for all taps together: the sum of the weights.
Tensor SumTaps(const Tensor& weights, int64_t taps, int64_t pitch) {
  Tensor totals(DType::kInt32, {taps + 1, pitch});
  const std::span to = totals.values<int32_t>();
  const int8_t* weight = weights.values<int8_t>().data();
  for (int64_t filter = 0; filter < weights.shape()[0]; ++filter) {
    for (int64_t channel = 0; channel < weights.shape()[1]; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap, ++weight) to[tap * pitch + filter] += *weight;
    }
    for (int64_t tap = 0; tap < taps; ++tap) to[taps * pitch + filter] += to[tap * pitch + filter];
  }
  return totals;
}

class DilatedKernel final : public ConvolutionKernel {
 public:
  explicit DilatedKernel(const KernelRequest& request) : ConvolutionKernel(request, "dilated") {
    const Geometry& g = geometry_;
    const Tensor& source = request.convolution.weights;
    totals_ = request.weights.Get(source, Cat("tap totals ", g.taps()), [&] {
      return SumTaps(source, g.taps(), g.filters + kMaxBlockChannels);
    });
    int64_t steps = 0;
    for (int64_t tap = 0; tap < g.taps(); ++tap) {
      const Interval rows = g.y.OutputsInside(tap / g.x.kernel);
      const Interval columns = g.x.OutputsInside(tap % g.x.kernel);
      if (rows.count == 0 || columns.count == 0) continue;
      const DirectWeights weights(source, g, vectors_, request.weights, tap);
      taps_.push_back({tap, rows, columns, weights, weights.ListOffsets(0)});
      steps += g.batch * rows.count * columns.count * weights.blocks()[0].steps;
    }
    const auto is_split = [](const Tap& tap) { return tap.weights.breaks_pair_rule(); };
    if (std::ranges::any_of(taps_, is_split)) name_ += "+slow_exact_split";

    const int64_t block = vectors_.direct_vectors * vectors_.lanes;
    const int64_t most = std::clamp<int64_t>(kTapChunkBytes / g.channels, 24, 256);
    const int64_t blocks = CeilDiv(g.filters, block);
    const int64_t threads = ThreadsFor(steps * CeilDiv(g.filters, vectors_.lanes));
    int64_t chunks = CeilDiv(g.output_pixels(), most);
    if (blocks < threads) chunks = std::min(RoundUp(chunks, threads), g.output_pixels());
    SetWork(chunks, blocks, threads);
    pixels_ = CeilDiv(g.output_pixels(), chunks_);
    reads_at_ = Reserve(std::ssize(taps_) * pixels_ * sizeof(uint8_t*));
    places_at_ = Reserve(std::ssize(taps_) * (pixels_ + 1) * sizeof(int32_t));
    sums_at_ = Reserve((pixels_ + kSpareSumPixels) * block * sizeof(int32_t));
    terms_at_ = Reserve(pixels_ * block * sizeof(int32_t));
  }

 private:
  struct Tap {
    int64_t index;
    /// The outputs for which it falls on the input.
    Interval rows;
    Interval columns;
    DirectWeights weights;
    DirectWeights::Offsets offsets;
  };

  /// Lists the inputs that a tap reads. `places` gets their number, and then the pixel of each.
  void FindReads(const uint8_t* source, const Tap& tap, Interval pixels, const uint8_t** reads,
                 int32_t* places) const {
    const Geometry& g = geometry_;
    int32_t count = 0;
    for (int32_t i = 0; i < pixels.count; ++i) {
      const int64_t row = (pixels.first + i) / g.x.output;
      const int64_t x = (pixels.first + i) % g.x.output;
      const int64_t y = row % g.y.output;
      if (!tap.rows.Holds(y) || !tap.columns.Holds(x)) continue;
      const int64_t top = row / g.y.output * g.y.input + g.y.InputAt(y, tap.index / g.x.kernel);
      reads[count] =
          source + (top * g.x.input + g.x.InputAt(x, tap.index % g.x.kernel)) * g.channels;
      places[++count] = i;
    }
    places[0] = count;
  }

  void RunChunk(const uint8_t* source, int64_t chunk, Interval blocks, std::byte* scratch,
                const Output& output) const override {
    const Geometry& g = geometry_;
    const Interval pixels = EvenPart(g.output_pixels(), chunks_, chunk);
    auto* reads = reinterpret_cast<const uint8_t**>(scratch + reads_at_);
    auto* places = reinterpret_cast<int32_t*>(scratch + places_at_);
    // Unsigned, since only the finished sums are known to fit.
    auto* sums = reinterpret_cast<uint32_t*>(scratch + sums_at_);
    auto* terms = reinterpret_cast<uint32_t*>(scratch + terms_at_);
    for (int64_t t = 0; t < std::ssize(taps_); ++t) {
      FindReads(source, taps_[t], pixels, reads + t * pixels_, places + t * (pixels_ + 1));
    }
    const int64_t block = vectors_.direct_vectors * vectors_.lanes;
    for (int64_t index = blocks.first; index < blocks.first + blocks.count; ++index) {
      const int64_t channel = index * block;
      const int64_t channels = std::min(block, g.filters - channel);
      const int64_t pitch = RoundUp(channels, vectors_.lanes);
      uint32_t padding[kMaxBlockChannels];
      const auto find_padding = [&](int64_t tap) {
        const int32_t* totals = &totals_->values<int32_t>()[tap * totals_->shape()[1] + channel];
        for (int64_t c = 0; c < pitch; ++c)
          padding[c] = g.padding * static_cast<uint32_t>(totals[c]);
      };
      find_padding(g.taps());
      for (int64_t i = 0; i < pixels.count; ++i) std::copy_n(padding, pitch, sums + i * pitch);
      for (int64_t t = 0; t < std::ssize(taps_); ++t) {
        const int32_t* place = places + t * (pixels_ + 1);
        const int64_t count = *place++;
        if (count == 0) continue;
        DirectJob job = taps_[t].weights.JobFor(index, taps_[t].offsets, count);
        vectors_.direct(job, reads + t * pixels_, count, reinterpret_cast<int32_t*>(terms));
        find_padding(taps_[t].index);
        for (int64_t i = 0; i < count; ++i) {
          uint32_t* to = sums + place[i] * pitch;
#pragma omp simd
          for (int64_t c = 0; c < pitch; ++c) to[c] += terms[i * pitch + c] - padding[c];
        }
      }
      for (int64_t first = 0; first < pixels.count; first += kMostFinishedPixels) {
        output.Finish({reinterpret_cast<int32_t*>(sums + first * pitch), pitch, channel, channels,
                       pixels.first + first,
                       std::min<int64_t>(pixels.count - first, kMostFinishedPixels)});
      }
    }
  }

  std::vector<Tap> taps_;
  std::shared_ptr<const Tensor> totals_;
  /// In the largest chunk.
  int64_t pixels_ = 0;
  int64_t reads_at_ = 0;
  int64_t places_at_ = 0;
  int64_t sums_at_ = 0;
  int64_t terms_at_ = 0;
};

}  // namespace

bool DilatedTakes(const Geometry& geometry) {
  return geometry.groups == 1 && geometry.channels % 4 == 0 && !geometry.signed_source;
}

std::unique_ptr<Kernel> NewDilatedKernel(const KernelRequest& request) {
  return std::make_unique<DilatedKernel>(request);
}

}  // namespace octavo::kernels
