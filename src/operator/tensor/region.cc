#include <cmath>
#include <limits>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/box.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// Far outside any image, yet exact as a float and as an integer.
constexpr float kFarthest = 1 << 24;

struct RegionParams {
  Shape pooled_size;
  float spatial_scale = 1;

  void Declare(Fields& fields) {
    fields.Required("pooled_size", pooled_size, "The output's height and width.");
    fields.Required("spatial_scale", spatial_scale, "Takes the regions to the data's pixels.");
  }
  void Check() const {
    OCTAVO_REQUIRE(pooled_size.size() == 2, "pooled_size needs two entries");
    for (const int64_t size : pooled_size) RequireBetween("pooled_size", size, 1);
  }
};

struct AlignParams : RegionParams {
  int64_t sample_ratio = -1;
  bool position_sensitive = false;
  bool aligned = false;
  bool largest_term = false;

  void Declare(Fields& fields) {
    RegionParams::Declare(fields);
    fields.Optional("sample_ratio", sample_ratio,
                    "Samples along each side of a bin. -1 takes one for each pixel.");
    fields.Optional("position_sensitive", position_sensitive,
                    "Gives each bin its own input channels.");
    fields.Optional("aligned", aligned, "Puts pixel centres at halves.");
    fields.Optional("largest_term", largest_term,
                    "Takes the largest weighted pixel, as ONNX's mode max. Not in MXNet.");
  }
};

void InferRegions(const RegionParams& params, bool channels_per_bin, InferContext& context) {
  RequireRank(context.shape("data"), 4);
  context.ExpectShape("rois", {kUnknownDim, 5});
  const int64_t channels = DividedExactly(context.shape("data")[1],
                                          channels_per_bin ? NumElements(params.pooled_size) : 1);
  context.SetShape(
      0, {context.shape("rois")[0], channels, params.pooled_size[0], params.pooled_size[1]});
}

/// One output pixel. Data and output are channels last.
struct Bin {
  const float* image;
  Box region;
  int64_t row;
  int64_t column;
  float* output;
};

/// Calls `pool(bin)` for each bin, whose output starts as zeros, of each region that has an image.
template <class Pool>
std::vector<KernelCandidate> RegionCandidates(const PrepareContext& context, float scale,
                                              Pool pool) {
  const auto run = [=, in = context.shape(0),
                    out = context.output_shape()](const KernelArgs& args) {
    const int64_t bins = out[2] * out[3];
    ParallelFor(out[0] * bins, 16, [&](int64_t begin, int64_t end, int /*thread*/) {
      std::fill(args.out<float>() + begin * out[1], args.out<float>() + end * out[1], 0.0F);
      for (int64_t i = begin; i < end; ++i) {
        const float* roi = args.in<float>(1) + i / bins * 5;
        if (!(roi[0] >= 0 && roi[0] < in[0]) || NumElements(in) == 0) continue;
        const auto place = [&](int k) {
          return std::fmin(std::fmax(roi[k] * scale, -kFarthest), kFarthest);
        };
        pool(Bin{args.in<float>(0) + static_cast<int64_t>(roi[0]) * Product(in, 1, 4),
                 {place(1), place(2), place(3), place(4)},
                 i % bins / out[3],
                 i % out[3],
                 args.out<float>() + i * out[1]});
      }
    });
  };
  KernelCandidate candidate = FunctionCandidate("plain:regions", run);
  candidate.input_layouts = {Layout::kChannelsLast};
  candidate.output_layouts = {Layout::kChannelsLast};
  return {candidate};
}

/// The pixels [first, second) of one of `bins` along an axis of `length`.
std::pair<int64_t, int64_t> BinPixels(float low, float high, int64_t bin, int64_t bins,
                                      int64_t length) {
  const float size = std::max(std::round(high) - std::round(low) + 1, 1.0F) / bins;
  const auto pixel = [&](float offset) {
    return std::clamp<int64_t>(static_cast<int64_t>(offset + std::round(low)), 0, length);
  };
  return {pixel(std::floor(bin * size)), pixel(std::ceil((bin + 1) * size))};
}

std::vector<KernelCandidate> PreparePooling(const PrepareContext& context) {
  const auto& params = context.params<RegionParams>();
  const auto pool = [bins = params.pooled_size, in = context.shape(0)](const Bin& bin) {
    const auto [top, bottom] =
        BinPixels(bin.region.top, bin.region.bottom, bin.row, bins[0], in[2]);
    const auto [left, right] =
        BinPixels(bin.region.left, bin.region.right, bin.column, bins[1], in[3]);
    if (top >= bottom || left >= right) return;
    std::fill_n(bin.output, in[1], std::numeric_limits<float>::lowest());
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) {
        const float* pixel = bin.image + (y * in[3] + x) * in[1];
        for (int64_t c = 0; c < in[1]; ++c) bin.output[c] = std::max(bin.output[c], pixel[c]);
      }
    }
  };
  return RegionCandidates(context, params.spatial_scale, pool);
}

/// Evenly spread places in one bin, along an axis of `length` pixels.
class Samples {
 public:
  Samples(const AlignParams& params, float low, float high, int64_t bin, int64_t bins,
          int64_t length)
      : length_(length) {
    size_ = (params.aligned ? high - low : std::max(high - low, 1.0F)) / bins;
    start_ = low - (params.aligned ? 0.5F : 0) + bin * size_;
    // A region may come from anywhere, and must not cost more than a few passes over the image.
    count_ = std::clamp<int64_t>(
        params.sample_ratio > 0 ? params.sample_ratio : static_cast<int64_t>(std::ceil(size_)), 0,
        16 * length);
  }

  int64_t count() const { return count_; }

  /// Calls `visit(pixel, weight)` for the two neighbours of each sample in the image.
  template <class Visit>
  void ForEachTap(const Visit& visit) const {
    for (int64_t i = 0; i < count_; ++i) {
      const float place = start_ + (i + 0.5F) * size_ / count_;
      if (place < -1 || place > length_) continue;
      const float inside = std::clamp<float>(place, 0, length_ - 1);
      const int64_t below = std::min(static_cast<int64_t>(inside), length_ - 1);
      visit(below, 1 - (inside - below));
      visit(std::min(below + 1, length_ - 1), inside - below);
    }
  }

 private:
  int64_t length_;
  float size_;
  float start_;
  int64_t count_;
};

std::vector<KernelCandidate> PrepareAlign(const PrepareContext& context) {
  const auto& params = context.params<AlignParams>();
  const auto pool = [params, in = context.shape(0), out = context.output_shape()](const Bin& bin) {
    const Samples rows(params, bin.region.top, bin.region.bottom, bin.row, out[2], in[2]);
    const Samples columns(params, bin.region.left, bin.region.right, bin.column, out[3], in[3]);
    const int64_t step = in[1] / out[1];
    const int64_t first = params.position_sensitive ? bin.row * out[3] + bin.column : 0;
    const int64_t channels = out[1];
    const float share =
        params.largest_term ? 1 : 1 / static_cast<float>(rows.count() * columns.count());
    float* output = bin.output;
    int64_t taps = 0;
    rows.ForEachTap([&](int64_t y, float y_weight) {
      columns.ForEachTap([&](int64_t x, float x_weight) {
        const float weight = y_weight * x_weight * share;
        const float* pixel = bin.image + (y * in[3] + x) * in[1] + first;
        if (params.largest_term) {
          for (int64_t c = 0; c < channels; ++c) {
            output[c] = std::max(taps == 0 ? -HUGE_VALF : output[c], weight * pixel[c * step]);
          }
        } else if (step == 1) {
#pragma omp simd
          for (int64_t c = 0; c < channels; ++c) output[c] += weight * pixel[c];
        } else {
          for (int64_t c = 0; c < channels; ++c) output[c] += weight * pixel[c * step];
        }
        ++taps;
      });
    });
    // A sample outside the image counts as 0.
    if (params.largest_term && taps < 4 * rows.count() * columns.count()) {
      for (int64_t c = 0; c < channels; ++c) output[c] = std::max(output[c], 0.0F);
    }
  };
  return RegionCandidates(context, params.spatial_scale, pool);
}

/// Each region is pooled on its own, from the whole of the data.
std::vector<AxisLink> RegionAxes(const NodeFacts& /*facts*/) { return {{0, 0, {std::nullopt, 0}}}; }

}  // namespace

void RegisterRegionOperators(Registry& registry) {
  const std::string regions =
      " in each bin of each region. A region is a row of (image, left, top, right, bottom), and "
      "one "
      "that names no image gives zeros.";
  registry.Add({.name = "ROIPooling",
                .doc = "The largest pixel" + regions,
                .parameters = ParametersOf<RegionParams>(),
                .inputs = {{"data"}, {"rois"}},
                .infer_type = InferAllFloat,
                .infer =
                    [](InferContext& context) {
                      InferRegions(context.params<RegionParams>(), false, context);
                    },
                .prepare = PreparePooling,
                .axes = RegionAxes});
  registry.Add({.name = "_contrib_ROIAlign",
                .doc = "The mean of bilinear samples" + regions,
                .parameters = ParametersOf<AlignParams>(),
                .inputs = {{"data"}, {"rois"}},
                .infer_type = InferAllFloat,
                .infer =
                    [](InferContext& context) {
                      const auto& params = context.params<AlignParams>();
                      InferRegions(params, params.position_sensitive, context);
                    },
                .prepare = PrepareAlign,
                .axes = RegionAxes});
}

}  // namespace octavo
