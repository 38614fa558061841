#include "graph/node_summary.h"

#include "core/dtype.h"
#include "graph/algorithms.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"

namespace octavo {

std::vector<std::string> OriginNames(const Node& node) {
  std::vector<std::string> names;
  for (const Origin& origin : node.origins()) names.push_back(origin.name);
  return names;
}

bool WorksOnCodes(const NodeFacts& facts) {
  const Node& node = facts.node();
  for (const Slot& slot : node.slots()) {
    if (slot.kind == SlotKind::kRange) return true;
  }
  return WritesRange(node) || (Is8Bit(facts.output_dtype()) && MovesCodes(node));
}

ValueSummary Summarize(const Value& value, const GraphFacts& facts) {
  const ValueInfo& info = facts[value];
  ValueSummary summary{NameOf(value), *info.dtype, info.shape};
  const std::optional<QuantizedValue> codes =
      IsFloat(*info.dtype) ? std::nullopt : FindRange(value);
  if (!codes) return summary;
  const std::optional<Tensor>& min = facts[codes->min].constant;
  const std::optional<Tensor>& max = facts[codes->max].constant;
  if (min && max && min->size() == 1 && max->size() == 1) {
    summary.range = Range{min->values<float>()[0], max->values<float>()[0]};
    summary.quant_params =
        info.explicit_params.value_or(ToQuantParams(*summary.range, *info.dtype));
  }
  return summary;
}

NodeSummary Summarize(const NodePtr& node, const GraphFacts& facts) {
  NodeSummary summary{.name = node->name(),
                      .op = node->op()->name,
                      .attributes = node->attributes(),
                      .origins = OriginNames(*node),
                      .quantized = WorksOnCodes(facts.Of(*node)),
                      .multiplies = facts.Multiplies(*node)};
  for (const Value& input : node->inputs()) summary.inputs.push_back(NameOf(input));
  for (const Value& output : OutputsOf(node)) summary.outputs.push_back(Summarize(output, facts));
  return summary;
}

std::string ToDot(const Graph& graph, const GraphFacts& facts) {
  std::vector<DotVertex> vertices;
  std::vector<DotEdge> edges;
  std::vector<int> vertex_of(graph.nodes().size(), -1);
  const auto connect = [&](const Value& value) {
    const int from = vertex_of[graph.IdOf(*value.node)];
    const ValueInfo& info = facts[value];
    if (from < 0) return;
    edges.push_back({{from, static_cast<int>(vertices.size())},
                     Cat(*info.dtype, info.shape ? " " + ToString(*info.shape) : "")});
  };
  for (const NodePtr& input : graph.inputs()) {
    vertex_of[graph.IdOf(*input)] = static_cast<int>(vertices.size());
    vertices.push_back({{input->name()}, "white"});
  }
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() == nullptr) continue;
    for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
      if (node->slots()[slot].kind != SlotKind::kRange) connect(node->inputs()[slot]);
    }
    vertex_of[graph.IdOf(*node)] = static_cast<int>(vertices.size());
    vertices.push_back({{node->name(), node->op()->name},
                        WorksOnCodes(facts.Of(*node)) ? "palegreen" : "lightblue"});
  }
  for (const GraphOutput& output : graph.outputs()) {
    connect(output.value);
    vertices.push_back({{output.name}, "white"});
  }
  return Graphviz(vertices, edges);
}

}  // namespace octavo
