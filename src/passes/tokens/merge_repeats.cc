// Each layer of an exported transformer may work out the same mask again.

#include <map>
#include <string>
#include <tuple>

#include "operator/nn/attention.h"
#include "passes/pass.h"
#include "passes/tokens/token_readers.h"

namespace octavo {
namespace {

/// By node id: those that attention's masks and biases follow from, as far up as shapes and layers.
std::vector<bool> FindMaskNodes(const Graph& graph) {
  std::vector<bool> found(graph.nodes().size());
  for (size_t id = found.size(); id-- > 0;) {
    const Node& node = *graph.nodes()[id];
    found[id] = found[id] && node.op() != nullptr && !node.op()->multiplies;
    const bool attends = node.Is("attention");
    if (!attends && (!found[id] || ReadsOnlyShape(node))) continue;
    for (const Value& input : std::span(node.inputs()).subspan(attends ? kFirstScoreTerm : 0))
      found[graph.IdOf(*input.node)] = true;
  }
  return found;
}

}  // namespace

Graph MergeRepeats(const Graph& graph) {
  constexpr size_t kMostComparedBytes = 64;
  std::map<std::tuple<DType, Shape, std::string>, NodePtr> constants;
  std::map<std::tuple<const Operator*, Attributes, std::vector<Value>>, NodePtr> nodes;
  // Merged constants stand in the keys alone, so that each keeps its name in the graph.
  const auto key_of = [&](const Value& value) {
    const Tensor* constant = ConstantOf(value);
    if (constant == nullptr || constant->size_bytes() > kMostComparedBytes) return value;
    const std::string bytes(static_cast<const char*>(constant->data()), constant->size_bytes());
    return Value{constants.try_emplace({constant->dtype(), constant->shape(), bytes}, value.node)
                     .first->second};
  };
  const std::vector<bool> wanted = FindMaskNodes(graph);
  return Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    if (!wanted[graph.IdOf(*node)] || node->inputs().empty()) return {};
    NodeSpec spec = rewriter.MappedSpec(*node);
    std::vector<Value> inputs;
    for (const Value& input : spec.inputs) inputs.push_back(key_of(input));
    NodePtr& first = nodes[{spec.op, spec.attributes, std::move(inputs)}];
    if (first == nullptr) first = MakeNode(std::move(spec));
    return OutputsOf(first);
  });
}

}  // namespace octavo
