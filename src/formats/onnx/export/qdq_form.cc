#include "formats/onnx/export/qdq_form.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dtype.h"
#include "core/range.h"
#include "formats/onnx/export/saturation.h"
#include "graph/attributes.h"
#include "graph/properties.h"
#include "graph/rewrite.h"
#include "operator/quantization/convert/fake_quantize.h"

namespace octavo::onnx_io {
namespace {

/// What calibration saw of a layer's result before its epilogue.
constexpr const char* kLayerRangeKey = "__layer_range__";
/// Leaves room in an int32 for the layer's sum.
constexpr float kLargestBiasCode = 0x1p30F;

/// The interval that a ReLU or a clip keeps values in.
std::optional<Range> ClampOf(const Node& node) {
  const std::optional<EpilogueStep> step = ActivationStep(node);
  if (!step) return std::nullopt;
  if (step->kind == StepKind::kRelu || (step->kind == StepKind::kLeaky && step->alpha == 0)) {
    return Range{0, std::numeric_limits<float>::infinity()};
  }
  if (step->kind == StepKind::kClip) return Range{step->alpha, step->beta};
  return std::nullopt;
}

bool SaturatesWithin(const Grid& grid, Range clamp) {
  return QuantizeValue(clamp.min, grid.params, grid.dtype) == LowestCode(grid.dtype) &&
         QuantizeValue(clamp.max, grid.params, grid.dtype) == HighestCode(grid.dtype);
}

std::optional<Range> LayerRange(const Node& layer) {
  const auto text = layer.attributes().find(kLayerRangeKey);
  if (text == layer.attributes().end()) return std::nullopt;
  const auto ends = ParseAttribute<std::vector<float>>(text->second);
  OCTAVO_REQUIRE(ends.size() == 2, Describe(layer), ": ", kLayerRangeKey, " is no range");
  return Range{ends[0], ends[1]};
}

/// A zero point makes the most of the 8 bits, in either type.
Grid GridOver(Range range, DType dtype) {
  QuantParams params = ToQuantParams(range, DType::kUInt8);
  params.zero_point += LowestCode(dtype);
  return {dtype, params};
}

/// The range without the tails on which the curve gives one and the same code.
Range WhereCurveVaries(const std::function<float(float)>& curve, Range range, const Grid& output) {
  constexpr int kPoints = 1024;
  const auto point = [&](int i) {
    return std::lerp(range.min, range.max, static_cast<float>(i) / kPoints);
  };
  const auto code = [&](int i) {
    return QuantizeValue(curve(point(i)), output.params, output.dtype);
  };
  int first = 0;
  int last = kPoints;
  while (first < last && code(first + 1) == code(0)) ++first;
  while (first < last && code(last - 1) == code(kPoints)) --last;
  return {point(first), point(last)};
}

/// The range without the tails on which the sum saturates whatever the addend.
Range WhereSumVaries(Range range, const Grid& addend, const Grid& sum) {
  const Range added = ExplicitEncoding(addend.dtype, addend.params).range;
  const Range kept = ExplicitEncoding(sum.dtype, sum.params).range;
  return {std::max(std::min(range.min, 0.0F), kept.min - added.max),
          std::min(std::max(range.max, 0.0F), kept.max - added.min)};
}

bool IsQuantizedLayer(const Node& node) {
  const std::optional<LinearForm> form = LinearFormOf(node);
  if (!form) return false;
  const Node& weight = *node.inputs()[form->weight].node;
  return GridOf(*node.inputs()[form->data].node) && weight.Is("fake_quantize") &&
         std::ranges::all_of(weight.inputs(), [](const Value& x) { return x.node->is_constant(); });
}

class Arranger {
 public:
  Arranger(const Graph& graph, const Registry& registry) : graph_(graph), registry_(registry) {}

  std::vector<Value> Replace(const NodePtr& node, const Rewriter& rewriter) const {
    if (IsQuantizedLayer(*node)) return {Layer(node, rewriter)};
    const std::optional<Grid> grid = GridOf(*node);
    if (!grid) return {};
    const Node& source = *node->inputs()[0].node;
    const std::optional<Range> clamp = ClampOf(source);
    if (!clamp || !SaturatesWithin(*grid, *clamp)) return {};
    NodeSpec spec = rewriter.MappedSpec(*node);
    spec.inputs[0] = rewriter.Map(source.inputs()[0]);
    return {{MakeNode(std::move(spec))}};
  }

 private:
  Value FakeQuantize(const Value& real, DType dtype, const Tensor& scales,
                     const Tensor& zero_points, std::optional<int64_t> axis) const {
    const std::string& name = NameOf(real);
    const bool wide = dtype == DType::kInt32;
    return registry_.Apply("fake_quantize", name + "_rounded",
                           {real, MakeConstant(name + "_scale", scales),
                            MakeConstant(name + "_zero_point", zero_points)},
                           {{"quant_min", FormatAttribute(wide ? INT32_MIN : LowestCode(dtype))},
                            {"quant_max", FormatAttribute(wide ? INT32_MAX : HighestCode(dtype))},
                            {"axis", FormatAttribute(axis)}});
  }

  /// Gives the bias int32 codes, in steps of the data's scale times the weight's.
  void QuantizeBias(NodeSpec& layer, int bias_slot, float data_scale) const {
    const Tensor* bias = ConstantOf(layer.inputs[bias_slot]);
    NodeSpec weight = layer.inputs[1].node->spec();
    Tensor weight_scales = ConstantOf(weight.inputs[1])->Clone();
    if (bias == nullptr || bias->shape() != weight_scales.shape()) return;
    std::vector<float> scales;
    for (int64_t channel = 0; channel < bias->size(); ++channel) {
      // Weights that vanish beside their bias get coarser steps, or the bias would not fit.
      float& scale = weight_scales.values<float>()[channel];
      scale =
          std::max(scale, std::abs(bias->values<float>()[channel]) / kLargestBiasCode / data_scale);
      scales.push_back(scale * data_scale);
    }
    weight.inputs[1] = MakeConstant(NameOf(weight.inputs[1]), weight_scales);
    layer.inputs[1] = {MakeNode(std::move(weight))};
    layer.inputs[bias_slot] =
        FakeQuantize(layer.inputs[bias_slot], DType::kInt32, Tensor(bias->shape(), scales),
                     Tensor(DType::kInt32, bias->shape()), 0);
  }

  /// The grid that a node's result is rounded to with nothing but clamps in between.
  std::optional<Grid> GridAfter(const NodePtr& node) const {
    NodePtr next = graph_.SoleConsumer({node});
    while (next != nullptr && ClampOf(*next)) next = graph_.SoleConsumer({next});
    return next == nullptr ? std::nullopt : GridOf(*next);
  }

  /// In such a block the layers see the running sum through a ReLU, in half of its codes, and so
  /// are twice as sensitive to its error.
  bool IsPreActivationResidual(const Node& sum) const {
    return std::ranges::any_of(graph_.UsesOf(sum.inputs()[1]),
                               [](const Use& use) { return ClampOf(*use.node).has_value(); });
  }

  /// How to round a layer's own result, where the quantized model rounds only after its epilogue.
  /// Without that, ONNX Runtime computes the layer in float. It is left out where it would add
  /// more error than the rounding that the model has.
  std::optional<Grid> InnerGrid(const NodePtr& layer, DType dtype) const {
    // Rounding twice to one grid costs nothing.
    if (const std::optional<Grid> grid = GridAfter(layer)) return grid;
    const NodePtr step = graph_.SoleConsumer({layer});
    const std::optional<Range> range = LayerRange(*layer);
    if (step == nullptr || !range) return std::nullopt;
    const std::optional<Grid> output = GridAfter(step);
    if (step->Is("elemwise_add")) {
      if (IsPreActivationResidual(*step)) return std::nullopt;
      const std::optional<Grid> addend = GridOf(*step->inputs()[1].node);
      return GridOver(output && addend ? WhereSumVaries(*range, *addend, *output) : *range, dtype);
    }
    const std::function<float(float)> curve = ScalarFormOf(*step).value_or(ScalarForm()).function;
    if (!curve || !output) return std::nullopt;
    const Grid inner = GridOver(WhereCurveVaries(curve, *range, *output), dtype);
    // Most values lie near 0.
    const auto rise = [&](float x) { return std::abs(curve(x) - curve(0)); };
    const float error = std::max(rise(inner.params.scale), rise(-inner.params.scale));
    return error <= output->params.scale ? std::optional(inner) : std::nullopt;
  }

  Value Layer(const NodePtr& node, const Rewriter& rewriter) const {
    const LinearForm form = *LinearFormOf(*node);
    const Grid input = *GridOf(*node->inputs()[form.data].node);
    NodeSpec spec = rewriter.MappedSpec(*node);
    if (form.bias >= 0) QuantizeBias(spec, form.bias, input.params.scale);
    Value result = {WithoutSaturation(MakeNode(std::move(spec)), registry_)};
    const std::optional<Grid> grid = InnerGrid(node, input.dtype);
    if (!grid) return result;
    return FakeQuantize(result, grid->dtype, Tensor({}, std::vector{grid->params.scale}),
                        Tensor({}, std::vector{grid->params.zero_point}), std::nullopt);
  }

  const Graph& graph_;
  const Registry& registry_;
};

}  // namespace

std::optional<DType> CodeType(const Node& fake_quantize) {
  const auto& params = fake_quantize.params<FakeQuantizeParams>();
  for (const DType dtype : {DType::kUInt8, DType::kInt8}) {
    if (params.quant_min == LowestCode(dtype) && params.quant_max == HighestCode(dtype))
      return dtype;
  }
  if (params.quant_min == INT32_MIN && params.quant_max == INT32_MAX) return DType::kInt32;
  return std::nullopt;
}

std::optional<Grid> GridOf(const Node& node) {
  if (!node.Is("fake_quantize")) return std::nullopt;
  const std::optional<DType> dtype = CodeType(node);
  const Tensor* scale = ConstantOf(node.inputs()[1]);
  const Tensor* zero_point = ConstantOf(node.inputs()[2]);
  if (!dtype || !Is8Bit(*dtype) || scale == nullptr || scale->size() != 1 ||
      zero_point == nullptr || zero_point->size() != 1) {
    return std::nullopt;
  }
  return Grid{*dtype,
              {scale->values<float>()[0], zero_point->As(DType::kInt32).values<int32_t>()[0]}};
}

Graph ToQdqForm(const Graph& simulated, const Registry& registry) {
  const Arranger arranger(simulated, registry);
  return Rewrite(simulated, [&](const NodePtr& node, const Rewriter& rewriter) {
    return arranger.Replace(node, rewriter);
  });
}

}  // namespace octavo::onnx_io
