#include <algorithm>

#include "core/text.h"
#include "kernels/convolution/convolution_kernel.h"

namespace octavo::kernels {
namespace {

/// The input under a band of rows should stay in the second-level cache, and the ring in the first.
constexpr int64_t kBandBytes = 160 << 10;
constexpr int64_t kRingBytes = 20 << 10;
/// Neighbouring bands both read the rows between them, so they must not be too flat.
constexpr int64_t kLeastBandRows = 7;
constexpr int64_t kMostRowsOfOneBand = 20;

class DepthwiseKernel final : public ConvolutionKernel {
 public:
  explicit DepthwiseKernel(const KernelRequest& request)
      : ConvolutionKernel(request, "depthwise"),
        unit_columns_(vectors_.vnni ? 4 : 2),
        sharers_(geometry_.x.stride == 1 ? 2 : 1),
        row_steps_(CeilDiv(geometry_.x.kernel + sharers_ - 1, unit_columns_)),
        channel_vectors_(CeilDiv(geometry_.channels, vectors_.lanes)) {
    const Tensor& source = request.convolution.weights;
    weights_ = request.weights.Get(
        source, Cat("depthwise ", vectors_.target, " ", sharers_, " ", geometry_.x.kernel),
        [&] { return PackWeights(source); });
    PlanBands();
  }

 private:
  int64_t UnitsUnder(int64_t outputs) const {
    return CeilDiv(outputs, sharers_) + (row_steps_ - 1) * unit_columns_ / 2;
  }

  Tensor PackWeights(const Tensor& source) const {
    const Geometry& g = geometry_;
    const int lanes = vectors_.lanes;
    Tensor packed(vectors_.vnni ? DType::kInt8 : DType::kInt16,
                  {channel_vectors_, g.y.kernel, row_steps_, sharers_, lanes, unit_columns_});
    const int8_t* weight = source.values<int8_t>().data();
    for (int64_t channel = 0; channel < g.channels; ++channel) {
      for (int64_t y = 0; y < g.y.kernel; ++y) {
        const int64_t first_step = (channel / lanes * g.y.kernel + y) * row_steps_;
        for (int x = 0; x < g.x.kernel; ++x, ++weight) {
          // An odd output starts one column into its unit.
          for (int sharer = 0; sharer < sharers_; ++sharer) {
            const int64_t vector = (first_step + (x + sharer) / unit_columns_) * sharers_ + sharer;
            const int64_t at =
                (vector * lanes + channel % lanes) * unit_columns_ + (x + sharer) % unit_columns_;
            if (vectors_.vnni) {
              static_cast<int8_t*>(packed.data())[at] = *weight;
            } else {
              static_cast<int16_t*>(packed.data())[at] = *weight;
            }
          }
        }
      }
    }
    return packed;
  }

  void PlanBands() {
    const Geometry& g = geometry_;
    const int64_t column_bytes = g.y.kernel * kDepthwiseVectors * 4 * vectors_.lanes;
    const int64_t strip_tiles =
        (kRingBytes / column_bytes - UnitsUnder(0)) * sharers_ / kDepthwiseTile;
    const int64_t tiles = CeilDiv(g.x.Phase(0).output, kDepthwiseTile);
    strip_width_ =
        CeilDiv(tiles, CeilDiv(tiles, std::max<int64_t>(strip_tiles, 1))) * kDepthwiseTile;
    ring_at_ = Reserve(UnitsUnder(strip_width_) * column_bytes);

    const int64_t blocks = CeilDiv(channel_vectors_, kDepthwiseVectors);
    constexpr int64_t kCyclesBesideSteps = 5;
    const int64_t threads = ThreadsFor(g.output_pixels() * channel_vectors_ *
                                       (g.y.kernel * row_steps_ + kCyclesBesideSteps));
    const int64_t row_bytes = std::max<int64_t>(g.x.input * g.channels * g.y.stride, 1);
    const int64_t height = g.y.Phase(0).output;
    const int64_t planes = g.batch * g.y.phases();
    bands_ = CeilDiv(height, std::max(kBandBytes / row_bytes, kLeastBandRows));
    // Each band rewrites the rows above it again, which costs more than a small map's misses.
    if (height <= kMostRowsOfOneBand) bands_ = 1;
    if (planes < threads && (height >= threads * kLeastBandRows || blocks < threads)) {
      bands_ = std::min(RoundUp(bands_, threads), height);
    }
    SetWork(planes * bands_, blocks, threads);
  }

  void RunChunk(const uint8_t* source, int64_t chunk, Interval blocks, std::byte* scratch,
                const Output& output) const override {
    const Geometry& g = geometry_;
    DepthwiseJob job = {.geometry = &g,
                        .source = source,
                        .image = chunk / bands_ / g.y.phases(),
                        .y_phase = chunk / bands_ % g.y.phases(),
                        .row_steps = row_steps_,
                        .ring = reinterpret_cast<int32_t*>(scratch + ring_at_),
                        .ring_units = UnitsUnder(strip_width_)};
    job.y = g.y.Phase(job.y_phase);
    job.rows = EvenPart(job.y.output, bands_, chunk % bands_);
    for (job.x_phase = 0; job.x_phase < g.x.phases(); ++job.x_phase) {
      job.x = g.x.Phase(job.x_phase);
      for (int64_t x = 0; x < job.x.output; x += strip_width_) {
        job.columns = {x, std::min(strip_width_, job.x.output - x)};
        job.units = UnitsUnder(job.columns.count);
        RunBlocks(job, blocks, output);
      }
    }
  }

  void RunBlocks(DepthwiseJob& job, Interval blocks, const Output& output) const {
    const auto* weights = static_cast<const int32_t*>(weights_->data());
    for (int64_t block = blocks.first; block < blocks.first + blocks.count; ++block) {
      const int64_t vector = block * kDepthwiseVectors;
      job.channel = vector * vectors_.lanes;
      job.vectors = std::min<int64_t>(channel_vectors_ - vector, kDepthwiseVectors);
      job.weights = weights + job.channel * geometry_.y.kernel * row_steps_ * sharers_;
      vectors_.depthwise(job, output);
    }
  }

  int unit_columns_;
  /// How many outputs share a unit.
  int sharers_;
  int row_steps_;
  int64_t channel_vectors_;
  std::shared_ptr<const Tensor> weights_;
  /// A band is done in strips of so many columns.
  int64_t strip_width_ = 0;
  /// In each image.
  int64_t bands_ = 1;
  int64_t ring_at_ = 0;
};

}  // namespace

bool DepthwiseTakes(const Geometry& geometry) {
  const auto has_phases = [](const WindowAxis& axis) {
    return axis.dilation == 1 || axis.stride == 1;
  };
  return geometry.filters == geometry.channels && geometry.x.stride <= 2 &&
         has_phases(geometry.y) && has_phases(geometry.x);
}

std::unique_ptr<Kernel> NewDepthwiseKernel(const KernelRequest& request) {
  return std::make_unique<DepthwiseKernel>(request);
}

}  // namespace octavo::kernels
