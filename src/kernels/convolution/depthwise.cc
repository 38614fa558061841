#include <algorithm>

#include "core/text.h"
#include "kernels/convolution/convolution_kernel.h"

namespace octavo::kernels {
namespace {

/// The input under a band of rows should stay in the second-level cache, and the ring in the first.
constexpr int64_t kBandBytes = 160 << 10;
constexpr int64_t kRingBytes = 26 << 10;
/// Neighbouring bands both read the rows between them, so they must not be too flat.
constexpr int64_t kLeastBandRows = 7;

class DepthwiseKernel final : public ConvolutionKernel {
 public:
  explicit DepthwiseKernel(const KernelRequest& request)
      : ConvolutionKernel(request, "depthwise"),
        unit_columns_(vectors_.vnni ? 4 : 2),
        phases_(geometry_.x.stride == 1 ? 2 : 1),
        row_steps_(CeilDiv(geometry_.x.kernel + phases_ - 1, unit_columns_)),
        channel_vectors_(CeilDiv(geometry_.channels, vectors_.lanes)) {
    const Tensor& source = request.convolution.weights;
    weights_ = request.weights.Get(
        source, Cat("depthwise ", vectors_.target, " ", phases_, " ", geometry_.x.kernel),
        [&] { return PackWeights(source); });
    PlanBands();
  }

 private:
  int64_t UnitsUnder(int64_t outputs) const {
    return CeilDiv(outputs, phases_) + (row_steps_ - 1) * unit_columns_ / 2;
  }

  Tensor PackWeights(const Tensor& source) const {
    const Geometry& g = geometry_;
    const int lanes = vectors_.lanes;
    Tensor packed(vectors_.vnni ? DType::kInt8 : DType::kInt16,
                  {channel_vectors_, g.y.kernel, row_steps_, phases_, lanes, unit_columns_});
    const int8_t* weight = source.values<int8_t>().data();
    for (int64_t channel = 0; channel < g.channels; ++channel) {
      for (int64_t y = 0; y < g.y.kernel; ++y) {
        const int64_t first_step = (channel / lanes * g.y.kernel + y) * row_steps_;
        for (int x = 0; x < g.x.kernel; ++x, ++weight) {
          // An odd output starts one column into its unit.
          for (int phase = 0; phase < phases_; ++phase) {
            const int64_t vector = (first_step + (x + phase) / unit_columns_) * phases_ + phase;
            const int64_t at =
                (vector * lanes + channel % lanes) * unit_columns_ + (x + phase) % unit_columns_;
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
        (kRingBytes / column_bytes - UnitsUnder(0)) * phases_ / kDepthwiseTile;
    const int64_t tiles = CeilDiv(g.x.output, kDepthwiseTile);
    strip_width_ =
        CeilDiv(tiles, CeilDiv(tiles, std::max<int64_t>(strip_tiles, 1))) * kDepthwiseTile;
    ring_at_ = Reserve(UnitsUnder(strip_width_) * column_bytes);

    const int64_t blocks = CeilDiv(channel_vectors_, kDepthwiseVectors);
    constexpr int64_t kCyclesBesideSteps = 5;
    const int64_t threads = ThreadsFor(g.output_pixels() * channel_vectors_ *
                                       (g.y.kernel * row_steps_ + kCyclesBesideSteps));
    const int64_t row_bytes = std::max<int64_t>(g.x.input * g.channels * g.y.stride, 1);
    bands_ = CeilDiv(g.y.output, std::max(kBandBytes / row_bytes, kLeastBandRows));
    if (g.batch < threads && (g.y.output >= threads * kLeastBandRows || blocks < threads)) {
      bands_ = std::min(RoundUp(bands_, threads), g.y.output);
    }
    SetWork(g.batch * bands_, blocks, threads);
  }

  void RunChunk(const uint8_t* source, int64_t chunk, Interval blocks, std::byte* scratch,
                const Output& output) const override {
    const Geometry& g = geometry_;
    const auto* weights = static_cast<const int32_t*>(weights_->data());
    DepthwiseJob job = {.geometry = &g,
                        .source = source,
                        .image = chunk / bands_,
                        .rows = EvenPart(g.y.output, bands_, chunk % bands_),
                        .row_steps = row_steps_,
                        .ring = reinterpret_cast<int32_t*>(scratch + ring_at_),
                        .ring_units = UnitsUnder(strip_width_)};
    for (int64_t x = 0; x < g.x.output; x += strip_width_) {
      job.columns = {x, std::min(strip_width_, g.x.output - x)};
      job.units = UnitsUnder(job.columns.count);
      for (int64_t block = blocks.first; block < blocks.first + blocks.count; ++block) {
        const int64_t vector = block * kDepthwiseVectors;
        job.channel = vector * vectors_.lanes;
        job.vectors = std::min<int64_t>(channel_vectors_ - vector, kDepthwiseVectors);
        job.weights = weights + job.channel * g.y.kernel * row_steps_ * phases_;
        vectors_.depthwise(job, output);
      }
    }
  }

  int unit_columns_;
  int phases_;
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
  return geometry.filters == geometry.channels && geometry.x.stride <= 2 &&
         geometry.y.dilation == 1 && geometry.x.dilation == 1;
}

std::unique_ptr<Kernel> NewDepthwiseKernel(const KernelRequest& request) {
  return std::make_unique<DepthwiseKernel>(request);
}

}  // namespace octavo::kernels
