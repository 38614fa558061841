#include <algorithm>
#include <array>
#include <cmath>

#include "core/parallel.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/nn/float_operator.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"

namespace octavo {
namespace {

struct GridSampleParams {
  enum class Filter : uint8_t { kLinear, kNearest, kCubic };
  enum class Padding : uint8_t { kZeros, kBorder, kReflection };

  Filter mode = Filter::kLinear;
  Padding padding_mode = Padding::kZeros;
  bool align_corners = false;

  void Declare(Fields& fields) {
    fields.Choice("mode", mode, {"linear", "nearest", "cubic"}, "How to interpolate.");
    fields.Choice("padding_mode", padding_mode, {"zeros", "border", "reflection"},
                  "What lies outside the data.");
    fields.Optional("align_corners", align_corners,
                    "-1 and 1 are the centres of the outer pixels, not their edges.");
  }
};

constexpr int kMostGridAxes = 3;

void InferGridSample(InferContext& context) {
  const Shape data = context.shape(0);
  const int axes = Rank(data) - 2;
  OCTAVO_REQUIRE(axes >= 1 && axes <= kMostGridAxes && Product(data, 2, Rank(data)) != 0,
                 "expected data with pixels along 1 to ", kMostGridAxes, " axes, but got ", data);
  Shape grid(data.size(), kUnknownDim);
  grid.front() = data[0];
  grid.back() = axes;
  context.ExpectShape(1, grid);
  grid = context.shape(1);
  grid.pop_back();
  context.SetShape(0, WithAxis(grid, 1, data[1]));
}

/// The pixels that one sample mixes along an axis.
class GridTaps {
 public:
  struct Tap {
    int64_t pixel = 0;
    float weight = 1;
  };

  /// Of an axis that the data lacks.
  GridTaps() = default;

  GridTaps(const GridSampleParams& params, float coordinate, int64_t length) : count_(0) {
    constexpr float kFarOutside = 1 << 24;
    const auto size = static_cast<float>(length);
    float place = params.align_corners ? (coordinate + 1) / 2 * (size - 1)
                                       : ((coordinate + 1) * size - 1) / 2;
    place = std::fmin(std::fmax(place, -kFarOutside), kFarOutside);
    const auto below = static_cast<int64_t>(std::floor(place));
    const float past = place - static_cast<float>(below);
    if (params.mode == GridSampleParams::Filter::kNearest) {
      Add(params, static_cast<int64_t>(std::nearbyint(place)), 1.0F, length);
    } else if (params.mode == GridSampleParams::Filter::kLinear) {
      Add(params, below, 1 - past, length);
      Add(params, below + 1, past, length);
    } else {
      for (const int i : {-1, 0, 1, 2}) {
        Add(params, below + i, CubicWeight(std::abs(past - static_cast<float>(i))), length);
      }
    }
  }

  const Tap* begin() const { return taps_.data(); }
  const Tap* end() const { return taps_.data() + count_; }

 private:
  static float CubicWeight(float distance) {
    constexpr float kSlope = -0.75F;
    if (distance <= 1) return ((kSlope + 2) * distance - (kSlope + 3)) * distance * distance + 1;
    return kSlope * (((distance - 5) * distance + 8) * distance - 4);
  }

  void Add(const GridSampleParams& params, int64_t pixel, float weight, int64_t length) {
    if (pixel < 0 || pixel >= length) {
      if (params.padding_mode == GridSampleParams::Padding::kZeros) return;
      if (params.padding_mode == GridSampleParams::Padding::kReflection && length > 1) {
        const int64_t period = 2 * (params.align_corners ? length - 1 : length);
        pixel = (pixel % period + period) % period;
        if (pixel >= length) pixel = period - pixel - (params.align_corners ? 0 : 1);
      }
      pixel = std::clamp<int64_t>(pixel, 0, length - 1);
    }
    taps_[count_++] = {pixel, weight};
  }

  std::array<Tap, 4> taps_{};
  int count_ = 1;
};

std::vector<KernelCandidate> PrepareGridSample(const PrepareContext& context) {
  const Shape& data = context.shape(0);
  const int axes = Rank(data) - 2;
  const int64_t channels = data[1];
  const int64_t image_size = Product(data, 1, Rank(data));
  const int64_t points = Product(context.output_shape(), 2, Rank(data));
  // From the innermost axis on, as a point of the grid lists them.
  Shape lengths(data.rbegin(), data.rend() - 2);
  lengths.resize(kMostGridAxes, 1);

  const auto sample = [=, params = context.params<GridSampleParams>()](
                          const float* image, const float* point, float* output) {
    std::array<GridTaps, kMostGridAxes> taps;
    for (int i = 0; i < axes; ++i) taps[i] = GridTaps(params, point[i], lengths[i]);
    std::fill_n(output, channels, 0.0F);
    for (const GridTaps::Tap& z : taps[2]) {
      for (const GridTaps::Tap& y : taps[1]) {
        for (const GridTaps::Tap& x : taps[0]) {
          const float weight = z.weight * y.weight * x.weight;
          const float* pixel =
              image + ((z.pixel * lengths[1] + y.pixel) * lengths[0] + x.pixel) * channels;
#pragma omp simd
          for (int64_t c = 0; c < channels; ++c) output[c] += weight * pixel[c];
        }
      }
    }
  };
  KernelCandidate candidate =
      FunctionCandidate("plain:grid_sample", [=, images = data[0]](const KernelArgs& args) {
        ParallelFor(images * points, GrainFor(64 + 4 * channels),
                    [&](int64_t begin, int64_t end, int /*thread*/) {
                      for (int64_t i = begin; i < end; ++i) {
                        sample(args.in<float>(0) + i / points * image_size,
                               args.in<float>(1) + i * axes, args.out<float>() + i * channels);
                      }
                    });
      });
  return {InLayout(std::move(candidate), Layout::kChannelsLast)};
}

std::vector<AxisLink> GridSampleAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = {{0, 0, {0, 0}}, {0, 1, {1}, /*passes_scale=*/true}};
  for (int axis = 2; axis < Rank(facts.shape(0)); ++axis) {
    links.push_back({0, axis, {std::nullopt, axis - 1}});
  }
  return links;
}

}  // namespace

void RegisterGridSampleOperator(Registry& registry) {
  AddFloatOperator(registry,
                   {.name = "onnx_GridSample",
                    .doc = "The data, interpolated at each point of a grid. A point is (x, y) or "
                           "(x, y, z), each from -1 to 1 across the data.",
                    .parameters = ParametersOf<GridSampleParams>(),
                    .inputs = {{"data"}, {"grid"}},
                    .infer = InferGridSample,
                    .prepare = PrepareGridSample,
                    .axes = GridSampleAxes});
}

}  // namespace octavo
