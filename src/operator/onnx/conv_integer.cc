#include <algorithm>
#include <array>

#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/integer/integer_product.h"
#include "operator/nn/convolution.h"
#include "operator/onnx/families.h"
#include "operator/onnx/integer_operands.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

void InferConvInteger(InferContext& context) {
  const auto& params = context.params<ConvolutionParams>();
  OCTAVO_REQUIRE(!params.channels_last() && params.epilogue.empty(),
                 "it takes neither a layout nor an epilogue");
  InferConvolution(params, context);
  RequireZeroPoints(context, 2, 1);
  RequireZeroPoints(context, 3, params.num_filter);
}

/// The filters are the left side, and each panel holds the windows of some neighbouring outputs.
class ConvIntegerKernel final : public Kernel {
 public:
  explicit ConvIntegerKernel(const PrepareContext& context)
      : window_(WithThreeAxes(
            ConvolutionWindow(context.params<ConvolutionParams>(), context.shape(0)))),
        data_(context, 0),
        filters_{{context, 1},
                 context.shape(1)[0],
                 Product(context.shape(1), 1, Rank(context.shape(1)))},
        groups_(context.params<ConvolutionParams>().num_group),
        images_(context.shape(0)[0] * groups_),
        taps_(NumElements(window_.kernel)),
        plane_(NumElements(window_.input)),
        pixels_(NumElements(window_.output)),
        thread_bytes_(taps_ * kPanelColumns * sizeof(int64_t) + PanelBytes(filters_.depth)),
        threads_(AvailableThreads()) {}

  std::string name() const override { return "highway:conv_integer"; }
  size_t scratch_bytes() const override { return filters_.bytes() + threads_ * thread_bytes_; }

  void Run(const KernelArgs& args) const override {
    filters_.Fill(args);
    const int64_t panels = CeilDiv(pixels_, kPanelColumns);
    const int64_t work = (filters_.depth + 1) * (filters_.count / groups_ + kPanelColumns);
    ParallelFor(panels * images_, GrainFor(work), [&](int64_t begin, int64_t end, int thread) {
      auto* places =
          reinterpret_cast<int64_t*>(args.scratch + filters_.bytes() + thread * thread_bytes_);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t pixel = i / images_ * kPanelColumns;
        if (i == begin || i % images_ == 0) FindPlaces(pixel, places);
        Multiply(args, i % images_, pixel, places);
      }
    });
  }

 private:
  /// Where in a plane each tap of each column's window lies, or -1 in the padding.
  void FindPlaces(int64_t first_pixel, int64_t* places) const {
    const Window& w = window_;
    for (int64_t column = 0; column < kPanelColumns; ++column) {
      const int64_t pixel = first_pixel + column;
      const std::array output = {pixel / w.output[2] / w.output[1],
                                 pixel / w.output[2] % w.output[1], pixel % w.output[2]};
      // It stays negative once an axis has left the data.
      const auto within = [&](int64_t place, int axis, int64_t tap) {
        const int64_t at =
            output[axis] * w.stride[axis] + tap * w.dilation[axis] - w.pad_begin[axis];
        return place < 0 || at < 0 || at >= w.input[axis] ? -1 : place * w.input[axis] + at;
      };
      int64_t tap = 0;
      for (int64_t z = 0; z < w.kernel[0]; ++z) {
        for (int64_t y = 0; y < w.kernel[1]; ++y) {
          const int64_t line = within(within(0, 0, z), 1, y);
          for (int64_t x = 0; x < w.kernel[2]; ++x) {
            places[tap++ * kPanelColumns + column] = within(line, 2, x);
          }
        }
      }
    }
  }

  /// `image` counts the groups of all samples. The panel goes after `places`.
  void Multiply(const KernelArgs& args, int64_t image, int64_t pixel, int64_t* places) const {
    auto* panel = reinterpret_cast<int8_t*>(places + taps_ * kPanelColumns);
    const int8_t zero_point = data_.ZeroPoint(args, 0);
    const int64_t columns = std::min(kPanelColumns, pixels_ - pixel);
    const int64_t first_channel = image * (filters_.depth / taps_);
    PackPanel(
        filters_.depth, columns,
        [=, codes = data_.Codes(args), taps = taps_, plane = plane_](int64_t k, int64_t column) {
          const int64_t place = places[k % taps * kPanelColumns + column];
          return place < 0 ? zero_point : codes[(first_channel + k / taps) * plane + place];
        },
        panel);
    std::array<int32_t, kPanelColumns> zero_points{};
    zero_points.fill(zero_point);
    const int64_t rows = filters_.count / groups_;
    const int64_t first_filter = image % groups_ * rows;
    MultiplyPanel({.left = filters_.Row(args, first_filter),
                   .row_sums = filters_.Sums(args) + first_filter,
                   .rows = rows,
                   .depth = filters_.depth,
                   .panel = panel,
                   .zero_points = zero_points.data(),
                   .columns = columns,
                   .output = args.out<int32_t>() + image * rows * pixels_ + pixel,
                   .output_stride = pixels_});
  }

  Window window_;
  CodeLines data_;
  WidenedRows filters_;
  int64_t groups_;
  int64_t images_;
  int64_t taps_;
  int64_t plane_;
  int64_t pixels_;
  size_t thread_bytes_;
  int threads_;
};

}  // namespace

void RegisterConvIntegerOperator(Registry& registry) {
  registry.Add({.name = "onnx_ConvInteger",
                .doc = "Convolution(data - data_zero_point, weight - weight_zero_point), exactly, "
                       "in int32.\n\nEach filter may have its own zero point. There is no bias.",
                .parameters = ParametersOf<ConvolutionParams>(),
                .inputs = {{"data"}, {"weight"}, {"data_zero_point"}, {"weight_zero_point"}},
                .infer_type = InferIntegerProductTypes,
                .infer = InferConvInteger,
                .prepare = PrepareIntegerProduct<ConvIntegerKernel>,
                .multiplies = ConvolutionMultiplies,
                .axes = FirstAxisOnly});
}

}  // namespace octavo
