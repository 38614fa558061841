#include "formats/onnx/import/lower_qdq.h"

#include <algorithm>
#include <cmath>

#include "graph/infer.h"
#include "graph/passes.h"
#include "graph/quantize_graph_pass.h"
#include "graph/rewrite.h"
#include "passes/fusion.h"

namespace octavo::onnx_io {
namespace {

Encoding EncodingOf(const Value& codes, const GraphFacts& facts) {
  return ExplicitEncoding(*facts[codes].dtype, facts[codes].explicit_params.value());
}

/// The encoding that every reader rounds the value to, if they all do.
std::optional<Encoding> RoundedTo(const Value& value, const Graph& graph, const GraphFacts& facts) {
  std::optional<Encoding> common;
  for (const Use& use : graph.UsesOf(value)) {
    if (!use.node->Is("quantize_v2")) return std::nullopt;
    const Encoding encoding = EncodingOf({use.node}, facts);
    if (common.value_or(encoding) != encoding) return std::nullopt;
    common = encoding;
  }
  return graph.IsOutput(value) ? std::nullopt : common;
}

/// Plans the layers that the file's own rounding allows. Each value is a group of its own.
class FilePlanner {
 public:
  explicit FilePlanner(const Graph& graph)
      : plan_{.graph = std::make_shared<const Graph>(graph)}, facts_(Infer(*plan_.graph)) {
    for (int id = 0; id < graph.num_values(); ++id) plan_.group_ids.push_back(id);
    choices_.encodings.resize(graph.num_values());
    for (const NodePtr& node : graph.nodes()) plan_.layers.push_back(Plan(node));
  }

  Graph Apply(const Registry& registry) const {
    return QuantizeGraph(plan_, choices_, registry,
                         {&registry.Get("quantize_v2"), &registry.Get("dequantize")});
  }

 private:
  std::optional<Encoding>& EncodingSlot(const Value& value) {
    return choices_.encodings[plan_.GroupOf(value)];
  }

  LayerPlan Plan(const NodePtr& node) {
    LayerPlan floating = {node, QuantizeRule::StayFloat("the file does not quantize it")};
    if (node->Is("dequantize")) EncodingSlot({node}) = EncodingOf(node->inputs()[0], facts_);
    if (node->op() == nullptr) return floating;
    LayerPlan layer = {node, AskOperator(*node, facts_)};
    const std::vector<Value> inputs = ActivationsOf(layer);
    const auto has_codes = [&](const Value& input) { return EncodingSlot(input).has_value(); };
    if (inputs.empty() || !std::ranges::all_of(inputs, has_codes)) return floating;

    std::optional<Encoding> output = EncodingSlot(inputs.front());
    const auto agrees = [&](const Value& input) { return EncodingSlot(input) == output; };
    // An operator that would share one range rescales its inputs if it is given its own.
    if (!std::ranges::all_of(inputs, agrees)) layer.rule.output_range = OutputRange::kCalibrated;
    if (layer.rule.output_range == OutputRange::kCalibrated) {
      output = RoundedTo({node}, *plan_.graph, facts_);
      layer.writes_float = !output;
      if (layer.writes_float && !layer.rule.compute_bound) return floating;
    }
    if (!TakeWeights(layer)) return floating;
    for (const Value& value : OutputsOf(node)) EncodingSlot(value) = output;
    return layer;
  }

  bool TakeWeights(const LayerPlan& layer) {
    const std::vector<InputRole>& roles = layer.rule.roles;
    const auto role = std::ranges::find(roles, InputRole::kWeight);
    if (role == roles.end()) return true;
    const std::optional<QuantizedWeights> weights = RecoverCodes(
        layer.rule.weight.value_or(*ConstantOf(layer.node->inputs()[role - roles.begin()])));
    if (weights) choices_.weights[layer.node->name()] = *weights;
    return weights.has_value();
  }

  QuantizePlan plan_;
  GraphFacts facts_;
  QuantizeChoices choices_;
};

/// Takes out each dequantize that is quantized again.
Graph JoinRoundings(const Graph& graph, const Registry& registry) {
  const GraphFacts facts = Infer(graph);
  return Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    if (!node->Is("quantize_v2") || !node->inputs()[0].node->Is("dequantize")) return {};
    const Node& source = *node->inputs()[0].node;
    std::vector<Value> codes = rewriter.MappedSpec(source).inputs;
    if (EncodingOf(source.inputs()[0], facts) == EncodingOf({node}, facts)) return codes;
    NodeSpec spec = node->spec();
    spec.op = &registry.Get("requantize");
    spec.inputs = std::move(codes);
    return OutputsOf(MakeNode(std::move(spec)));
  });
}

}  // namespace

Graph LowerQdq(const Graph& graph, const Registry& registry) {
  if (!IsQuantized(graph)) return graph;
  const FilePlanner planner(Fuse(Fold(graph, registry), registry));
  return Verified("QDQ lowering", graph, JoinRoundings(planner.Apply(registry), registry));
}

}  // namespace octavo::onnx_io
