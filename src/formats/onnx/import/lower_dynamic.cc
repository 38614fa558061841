#include "formats/onnx/import/lower_dynamic.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/shape.h"
#include "graph/attributes.h"
#include "graph/infer.h"
#include "graph/passes.h"
#include "graph/rewrite.h"
#include "operator/quantization/linear/layer_scales.h"
#include "operator/tensor/elementwise.h"
#include "passes/pass.h"

namespace octavo::onnx_io {
namespace {

struct DynamicLayer {
  /// The integer product, and what follows it.
  std::vector<NodePtr> nodes;
  /// int8, with the outputs first.
  Tensor weights;
  /// One, or one for each output.
  std::vector<float> scales;
  std::optional<Tensor> bias;

  const Node& product() const { return *nodes.front(); }
  const NodePtr& quantizer() const { return product().inputs()[0].node; }
};

class DynamicLowering {
 public:
  DynamicLowering(const Graph& graph, const Registry& registry)
      : graph_(graph), registry_(registry), facts_(Infer(graph)) {}

  Graph Apply() {
    std::map<NodePtr, DynamicLayer> by_last_node;
    for (const NodePtr& node : graph_.nodes()) {
      if (std::optional<DynamicLayer> layer = Match(node))
        by_last_node[layer->nodes.back()] = *layer;
    }
    return Rewrite(graph_, [&](const NodePtr& node, const Rewriter& rewriter) {
      const auto found = by_last_node.find(node);
      return found == by_last_node.end() ? std::vector<Value>() : Lower(found->second, rewriter);
    });
  }

 private:
  /// If only a node of `op` reads the layer's result, adds it and gives its last other input.
  std::optional<Value> Extend(DynamicLayer& layer, const char* op) const {
    const Value result = {layer.nodes.back()};
    const NodePtr next = graph_.SoleConsumer(result);
    if (next == nullptr || !next->Is(op)) return std::nullopt;
    layer.nodes.push_back(next);
    return next->inputs().front() == result ? next->inputs().back() : next->inputs().front();
  }

  /// Whether a constant of this shape has one entry for each of the layer's outputs.
  bool RunsAlongOutputs(const Shape& shape, const DynamicLayer& layer) const {
    const int axis = Rank(shape) - (layer.weights.rank() - 1);
    const int64_t outputs = layer.weights.shape()[0];
    return axis >= 0 && Rank(shape) <= Rank(*facts_[{layer.nodes.front()}].shape) &&
           shape[axis] == outputs && NumElements(shape) == outputs;
  }

  /// The weights' scales, if `factor` is they times the data's. Otherwise none.
  std::vector<float> WeightScales(const Value& factor, const DynamicLayer& layer) const {
    const std::vector<Value>& terms = factor.node->inputs();
    const Value data_scale = {layer.quantizer(), 1};
    if (std::ranges::count(terms, data_scale) != 1) return {};
    if (factor.node->Is("_mul_scalar")) {
      return {static_cast<float>(factor.node->params<ScalarParams>().scalar)};
    }
    const Tensor* scales =
        FloatConstant(terms.front() == data_scale ? terms.back() : terms.front());
    if (!factor.node->Is("broadcast_mul") || scales == nullptr) return {};
    if (scales->rank() > 0 && scales->shape() != Shape{1} &&
        !RunsAlongOutputs(scales->shape(), layer))
      return {};
    return {scales->values<float>().begin(), scales->values<float>().end()};
  }

  /// With the outputs first, if they are constant int8 without a zero point.
  std::optional<Tensor> PlainWeights(const Node& product) const {
    const Tensor* weights = ConstantOf(product.inputs()[1]);
    const Tensor* zero_points = ConstantOf(product.inputs()[3]);
    if (weights == nullptr || zero_points == nullptr || weights->dtype() != DType::kInt8 ||
        weights->size() == 0 ||
        std::ranges::count(zero_points->values<int8_t>(), 0) != zero_points->size()) {
      return std::nullopt;
    }
    if (product.Is("onnx_ConvInteger")) return *weights;
    if (weights->rank() != 2) return std::nullopt;
    return EvaluateNode(*registry_.Apply("transpose", "weights", {product.inputs()[1]}).node,
                        {*weights})[0];
  }

  std::optional<DynamicLayer> Match(const NodePtr& product) const {
    if (!product->Is("onnx_MatMulInteger") && !product->Is("onnx_ConvInteger")) return std::nullopt;
    const std::vector<Value>& inputs = product->inputs();
    const NodePtr& quantizer = inputs[0].node;
    const std::optional<Shape>& data = facts_[inputs[0]].shape;
    if (!quantizer->Is("onnx_DynamicQuantizeLinear") || inputs[2] != Value{quantizer, 2} || !data ||
        Rank(*data) < 2) {
      return std::nullopt;
    }
    const std::optional<Tensor> weights = PlainWeights(*product);
    if (!weights || weights->size() / weights->shape()[0] > kLongestSafeRow) return std::nullopt;

    DynamicLayer layer = {{product}, *weights};
    const std::optional<Value> factor =
        Extend(layer, "Cast") ? Extend(layer, "broadcast_mul") : std::nullopt;
    if (factor) layer.scales = WeightScales(*factor, layer);
    const auto is_usable = [](float scale) { return scale > 0 && std::isnormal(scale * 127); };
    if (layer.scales.empty() || !std::ranges::all_of(layer.scales, is_usable)) return std::nullopt;

    DynamicLayer biased = layer;
    const std::optional<Value> addend = Extend(biased, "broadcast_add");
    const Tensor* bias = addend ? FloatConstant(*addend) : nullptr;
    if (bias == nullptr || !RunsAlongOutputs(bias->shape(), layer)) return layer;
    biased.bias = bias->Reshaped({bias->size()});
    return biased;
  }

  /// Codes and the two ends of their range, shared by the layers that read one tensor.
  const std::vector<Value>& CodesOf(const NodePtr& quantizer, const Rewriter& rewriter) {
    std::vector<Value>& codes = codes_[quantizer];
    if (codes.empty()) {
      codes = OutputsOf(registry_
                            .Apply("quantize_v2", quantizer->name() + "_quantize",
                                   rewriter.MappedSpec(*quantizer).inputs, {{"out_type", "uint8"}})
                            .node);
    }
    return codes;
  }

  std::vector<Value> Lower(const DynamicLayer& layer, const Rewriter& rewriter) {
    const bool convolves = layer.product().Is("onnx_ConvInteger");
    NodeSpec spec = {
        .op = &registry_.Get(convolves ? "quantized_conv" : "quantized_fully_connected"),
        .attributes = layer.product().attributes()};
    StandFor(spec, layer.nodes);
    if (!convolves) {
      spec.attributes["num_hidden"] = FormatAttribute(layer.weights.shape()[0]);
      spec.attributes["flatten"] = "False";
    }
    spec.attributes["no_bias"] = FormatAttribute(!layer.bias);
    spec.attributes["out_type"] = "float32";

    const auto constant = [&](const char* role, const Tensor& tensor) {
      return MakeConstant(Cat(spec.name, '_', role), tensor);
    };
    const auto range_end = [&](const char* role, float code) {
      std::vector<float> ends = layer.scales;
      for (float& end : ends) end *= code;
      return constant(role, Tensor({std::ssize(ends)}, ends));
    };
    const std::vector<Value>& codes = CodesOf(layer.quantizer(), rewriter);
    spec.inputs = {codes[0], constant("weight", layer.weights)};
    if (layer.bias) spec.inputs.push_back(constant("bias", *layer.bias));
    spec.inputs.insert(spec.inputs.end(), {codes[1], codes[2], range_end("min_weight", -127),
                                           range_end("max_weight", 127)});
    return OutputsOf(MakeNode(std::move(spec)));
  }

  const Graph& graph_;
  const Registry& registry_;
  GraphFacts facts_;
  std::map<NodePtr, std::vector<Value>> codes_;
};

}  // namespace

Graph LowerDynamicLayers(const Graph& graph, const Registry& registry) {
  const auto quantizes = [](const NodePtr& node) { return node->Is("onnx_DynamicQuantizeLinear"); };
  if (std::ranges::none_of(graph.nodes(), quantizes)) return graph;
  return MakeNamesUnique(DynamicLowering(graph, registry).Apply());
}

}  // namespace octavo::onnx_io
