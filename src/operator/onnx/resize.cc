#include "operator/nn/resize.h"

#include <algorithm>
#include <cmath>

#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/float/bilinear.h"
#include "operator/onnx/families.h"
#include "operator/onnx/resampling.h"
#include "operator/parameters.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

bool Interpolates(const ResizeParams& params) {
  return params.mode != ResizeParams::Mode::kNearest || params.crops();
}

bool IsUnchanged(const ResizedAxis& axis) {
  return axis.scale == 1 && axis.crop_begin == 0 && axis.crop_end == 1;
}

void ScaleBy(ResizedAxis& axis, double scale) {
  axis.scale = scale;
  axis.exact_output = scale * static_cast<double>(axis.input);
  OCTAVO_REQUIRE(scale > 0 && axis.exact_output <= kMaxElements, "cannot scale by ", scale);
}

void MeetScales(std::span<const float> scales, std::vector<ResizedAxis>& axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].input == kUnknownDim) continue;
    ScaleBy(axes[i], scales[i]);
    // In single precision, as ONNX Runtime: 10 * 0.7F is then 7.
    axes[i].output = static_cast<int64_t>(scales[i] * static_cast<float>(axes[i].input));
  }
}

void MeetSizes(std::span<const int64_t> sizes, ResizeParams::Policy policy,
               std::vector<ResizedAxis>& axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    RequireBetween("a size", sizes[i], 0);
    OCTAVO_REQUIRE(axes[i].input != 0 || sizes[i] == 0, "axis ", axes[i].axis, " is empty");
    axes[i].output = sizes[i];
    axes[i].exact_output = static_cast<double>(sizes[i]);
    if (axes[i].input > 0)
      axes[i].scale = axes[i].exact_output / static_cast<double>(axes[i].input);
  }
  if (policy == ResizeParams::Policy::kStretch || axes.empty()) return;
  const bool known = std::ranges::count(axes, kUnknownDim, &ResizedAxis::input) == 0;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  for (ResizedAxis& axis : axes) {
    if (known) ScaleBy(axis, policy == ResizeParams::Policy::kNotLarger ? least.scale : most.scale);
    axis.output = known ? std::llround(axis.exact_output) : kUnknownDim;
  }
}

/// Output sizes are unknown until the target and the input's sizes settle them.
std::vector<ResizedAxis> ResizedAxes(const NodeFacts& facts) {
  const auto& params = facts.params<ResizeParams>();
  const Shape& shape = facts.shape(0);
  AxisFlags(params.axes, Rank(shape));
  ResizeParams cropping = params;
  const Tensor* region = params.use_region ? facts.constant(2) : nullptr;
  if (region != nullptr) {
    cropping.roi.assign(region->values<float>().begin(), region->values<float>().end());
    cropping.use_region = false;
    cropping.Check();
  }
  std::vector<ResizedAxis> axes;
  for (size_t i = 0; i < params.axes.size(); ++i) {
    const int index = NormalizeAxis(params.axes[i], Rank(shape));
    axes.push_back({.axis = index, .input = shape[index], .output = kUnknownDim});
    if (params.crops() && !cropping.use_region) {
      axes[i].crop_begin = cropping.roi[i];
      axes[i].crop_end = cropping.roi[params.axes.size() + i];
    }
  }
  // The kernel is made for one region, so the sizes stay open until that is known.
  if (cropping.use_region) return axes;
  if (const Tensor* target = facts.constant(1)) {
    if (target->dtype() == DType::kFloat32) {
      MeetScales(target->values<float>(), axes);
    } else {
      MeetSizes(target->values<int64_t>(), params.keep_aspect_ratio_policy, axes);
    }
  }
  return axes;
}

void InferResize(InferContext& context) {
  const auto& params = context.params<ResizeParams>();
  context.ExpectShape(1, {std::ssize(params.axes)});
  if (Interpolates(params)) context.ExpectType(0, DType::kFloat32);
  Shape shape = context.shape(0);
  for (const ResizedAxis& axis : ResizedAxes(context)) shape[axis.axis] = axis.output;
  context.SetShape(0, std::move(shape));
}

/// Resamples the middle axis of (outer, length, inner).
struct Pass {
  int64_t outer;
  int64_t input;
  int64_t output;
  int64_t inner;
  Taps taps;

  /// Calls `visit(index, from, to)` for each output: where its block of inputs starts, and it does.
  template <class Visit>
  void ForEachOutput(const Visit& visit) const {
    ParallelFor(outer * output, kElementsPerThread / inner, [&](int64_t begin, int64_t end, int) {
      int64_t block = begin / output;
      int64_t index = begin % output;
      for (int64_t position = begin; position < end; ++position) {
        visit(index, block * input * inner, position * inner);
        if (++index == output) {
          index = 0;
          ++block;
        }
      }
    });
  }

  template <class T>
  void Pick(const T* source, T* destination) const {
    ForEachOutput([&](int64_t index, int64_t from, int64_t to) {
      if (inner == 1) {
        destination[to] = source[from + taps.indices[index]];
      } else {
        std::copy_n(source + from + taps.indices[index] * inner, inner, destination + to);
      }
    });
  }

  void Blend(const float* source, float* destination, float extrapolation) const {
    ForEachOutput([&](int64_t index, int64_t from, int64_t to) {
      float* row = destination + to;
      std::fill_n(row, inner, taps.outside[index] ? extrapolation : 0);
      if (taps.outside[index]) return;
      for (int64_t tap = index * taps.count; tap < (index + 1) * taps.count; ++tap) {
        const float weight = taps.weights[tap];
        if (weight == 0) continue;
        const float* read = source + from + taps.indices[tap] * inner;
        for (int64_t i = 0; i < inner; ++i) row[i] += weight * read[i];
      }
    });
  }
};

/// Resamples one axis after another, in the layout that the input has.
class ResizeKernel final : public Kernel {
 public:
  ResizeKernel(const PrepareContext& context, std::vector<ResizedAxis> axes)
      : params_(context.params<ResizeParams>()), element_size_(SizeOf(context.dtype(0))) {
    // Shrinking first keeps every step's result within the input's size or the output's. Inner
    // axes go first, since they move the shortest runs.
    std::ranges::sort(axes, {}, [](const ResizedAxis& axis) {
      return std::pair(axis.output >= axis.input, -axis.axis);
    });
    Shape shape = context.shape(0);
    for (const ResizedAxis& axis : axes) {
      const int64_t inner = LayoutStrides(shape, context.layout(0))[axis.axis];
      if (!passes_.empty()) {
        buffer_bytes_ =
            std::max<size_t>(buffer_bytes_, RoundUp(NumElements(shape), 64) * element_size_);
      }
      passes_.push_back({NumElements(shape) / (axis.input * inner), axis.input, axis.output, inner,
                         ResamplingTaps(params_, axis)});
      shape[axis.axis] = axis.output;
    }
  }

  std::string name() const override { return "plain:resize"; }
  size_t scratch_bytes() const override { return (passes_.size() > 2 ? 2 : 1) * buffer_bytes_; }

  void Run(const KernelArgs& args) const override {
    const void* source = args.inputs[0];
    for (size_t i = 0; i < passes_.size(); ++i) {
      void* destination =
          i + 1 == passes_.size() ? args.outputs[0] : args.scratch + i % 2 * buffer_bytes_;
      RunPass(passes_[i], source, destination);
      source = destination;
    }
  }

 private:
  void RunPass(const Pass& pass, const void* source, void* destination) const {
    if (Interpolates(params_)) {
      pass.Blend(static_cast<const float*>(source), static_cast<float*>(destination),
                 params_.extrapolation_value);
      return;
    }
    VisitElementSize(element_size_, [&]<class T>(std::type_identity<T>) {
      pass.Pick(static_cast<const T*>(source), static_cast<T*>(destination));
    });
  }

  ResizeParams params_;
  size_t element_size_;
  size_t buffer_bytes_ = 0;
  std::vector<Pass> passes_;
};

bool IsBilinear(const PrepareContext& context, const std::vector<ResizedAxis>& axes) {
  const auto& params = context.params<ResizeParams>();
  return params.mode == ResizeParams::Mode::kLinear && !params.crops() &&
         Rank(context.shape(0)) == 4 && std::ranges::all_of(axes, [&](const ResizedAxis& axis) {
           return axis.axis >= 2 && (!params.antialias || axis.scale >= 1);
         });
}

std::vector<Neighbours> NeighboursAlong(const PrepareContext& context,
                                        const std::vector<ResizedAxis>& axes, int index) {
  const auto axis = std::ranges::find(axes, index, &ResizedAxis::axis);
  const Taps taps =
      axis == axes.end() ? Taps() : ResamplingTaps(context.params<ResizeParams>(), *axis);
  std::vector<Neighbours> neighbours;
  for (int64_t i = 0; i < context.output_shape()[index]; ++i) {
    neighbours.push_back(
        axis == axes.end()
            ? Neighbours{i, i, 0}
            : Neighbours{taps.indices[2 * i], taps.indices[2 * i + 1], taps.weights[2 * i + 1]});
  }
  return neighbours;
}

std::vector<KernelCandidate> PrepareResize(const PrepareContext& context) {
  std::vector<ResizedAxis> axes = ResizedAxes(context);
  std::erase_if(axes, IsUnchanged);
  if (axes.empty()) return {ViewCandidate(context.layout(0))};
  if (IsBilinear(context, axes)) {
    return {BilinearCandidate(context.shape(0), ResizingLayout(context),
                              NeighboursAlong(context, axes, 2),
                              NeighboursAlong(context, axes, 3))};
  }
  return {{.input_layouts = {context.layout(0)},
           .output_layouts = {context.layout(0)},
           .build = [&context, axes](const Placement&) {
             return std::make_unique<ResizeKernel>(context, axes);
           }}};
}

QuantizeRule ResizeRule(const RuleContext& context) {
  return Interpolates(context.params<ResizeParams>()) ? QuantizeRule::StayFloat("it interpolates")
                                                      : MoveDataRule(context);
}

std::vector<AxisLink> ResizeAxes(const NodeFacts& facts) {
  Shape resampled;
  for (const ResizedAxis& axis : ResizedAxes(facts)) {
    if (axis.output == kUnknownDim || !IsUnchanged(axis)) resampled.push_back(axis.axis);
  }
  return PassingScale(AxesBeside(facts, resampled), !facts.params<ResizeParams>().crops());
}

}  // namespace

void RegisterResizeOperator(Registry& registry) {
  registry.Add({.name = "onnx_Resize",
                .doc = "The data, resampled along the listed axes as by ONNX's Resize. The target "
                       "holds float32 scales or int64 sizes.",
                .parameters = ParametersOf<ResizeParams>(),
                .inputs = {{"data"}, {"target"}, {"region"}},
                .has_input =
                    [](const Node& node, const std::string& slot) {
                      return slot != "region" || node.params<ResizeParams>().use_region;
                    },
                .infer = InferResize,
                .prepare = PrepareResize,
                .quantize = ResizeRule,
                .axes = ResizeAxes,
                .movement =
                    [](const NodeFacts& facts) {
                      return Interpolates(facts.params<ResizeParams>()) ? Movement::kNone
                                                                        : Movement::kSelect;
                    }});
}

}  // namespace octavo
