#include "api/intermediate_outputs.h"

#include <algorithm>

#include "core/check.h"
#include "graph/attributes.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"
#include "operator/nn/batch_norm.h"

namespace octavo {
namespace {

/// A copy of a fused layer that stops after one of its origins and writes float32.
Value StopAfter(const Node& layer, size_t origin) {
  NodeSpec spec = layer.spec();
  const Origin wanted = spec.origins[origin];
  Epilogue steps = EpilogueOf(layer).steps;
  const auto ends_step = [](const Origin& later) { return !later.output.empty(); };
  size_t dropped = std::count_if(spec.origins.begin() + origin + 1, spec.origins.end(), ends_step);
  OCTAVO_REQUIRE(ends_step(wanted) && dropped <= CountOriginalSteps(steps), "the output of ",
                 Quote(wanted.name), " was folded into ", Describe(layer),
                 "; make it an output before quantizing");
  // The scales stay, so that the result is in the units of the layer's output.
  for (auto step = steps.end(); dropped > 0;) {
    if ((--step)->kind == StepKind::kScale) continue;
    step = steps.erase(step);
    --dropped;
  }
  spec.attributes[EpilogueForm::kKey] = FormatEpilogue(steps);
  if (std::ranges::count(layer.op()->parameters.fields, "out_type", &ParameterInfo::name) > 0) {
    for (const char* key : {"min_calib_range", "max_calib_range", "scale", "zero_point"}) {
      spec.attributes.erase(key);
    }
    spec.attributes["out_type"] = "float32";
  }
  spec.name = wanted.name + "_tap";
  spec.origins.resize(origin + 1);
  spec.output_names = {wanted.output};
  spec.inputs.clear();
  for (const Slot& slot : SlotsOf(*spec.op, spec.attributes)) {
    spec.inputs.push_back(layer.input(slot.name));
  }
  return {MakeNode(std::move(spec))};
}

Value UndoEqualization(const Registry& registry, const Node& source, const Value& real) {
  const auto text = source.attributes().find(kChannelScalesKey);
  if (text == source.attributes().end()) return real;
  const auto factors = ParseAttribute<std::vector<float>>(text->second);
  const auto axis = static_cast<int>(AttributeOr<int64_t>(source.attributes(), kChannelAxisKey, 1));
  return {MakeNode(ScaleChannels(registry, NameOf(real) + "_unscale", real, factors, axis))};
}

std::optional<Value> FindByOrigin(const Graph& graph, const std::string& name) {
  // From the end, since several nodes may spell out one original.
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    const std::vector<Origin>& origins = (*node)->origins();
    for (size_t i = origins.size(); i-- > 0;) {
      if (origins[i].output != name && origins[i].name != name) continue;
      return i + 1 == origins.size() ? Value{*node} : StopAfter(**node, i);
    }
  }
  return std::nullopt;
}

Value Find(const Graph& graph, const std::string& name) {
  const std::optional<Value> direct = graph.FindValue(name);
  // A fused node has its first origin's name but its last origin's value.
  const bool is_fused_node = direct && NameOf(*direct) != name && direct->node->name() == name &&
                             direct->node->origins().size() > 1;
  if (direct && !is_fused_node) return *direct;
  if (const std::optional<Value> inner = FindByOrigin(graph, name)) return *inner;
  if (direct) return *direct;
  std::vector<std::string> known;
  for (const NodePtr& node : graph.nodes()) {
    known.push_back(node->output_name(0));
    for (const Origin& origin : node->origins()) known.push_back(origin.output);
  }
  Fail("the model has no value or node ", Quote(name), Suggestion(name, known));
}

}  // namespace

GraphOutput IntermediateOutput(const Graph& graph, const Registry& registry,
                               const std::string& name) {
  const Value value = Find(graph, name);
  const std::optional<QuantizedValue> codes = FindRange(value);
  const Value real = codes ? registry.Apply("dequantize", NameOf(value) + "_dequantize",
                                            {codes->data, codes->min, codes->max})
                           : value;
  return {name, value.index == 0 ? UndoEqualization(registry, *value.node, real) : real};
}

}  // namespace octavo
