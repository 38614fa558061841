#include "graph/rewrite.h"

#include <unordered_set>

#include "core/check.h"

namespace octavo {

NodeSpec Rewriter::MappedSpec(const Node& old_node) const {
  NodeSpec spec = old_node.spec();
  for (Value& input : spec.inputs) input = Map(input);
  return spec;
}

Graph Rewrite(const Graph& graph, const RewriteRule& rule) {
  Rewriter rewriter(graph);
  for (const NodePtr& node : graph.nodes()) {
    std::vector<Value> values = rule(node, rewriter);
    if (values.empty()) {
      bool changed = false;
      for (const Value& input : node->inputs()) changed |= rewriter.Map(input) != input;
      values = OutputsOf(changed ? MakeNode(rewriter.MappedSpec(*node)) : node);
    }
    OCTAVO_REQUIRE(std::ssize(values) == node->num_outputs(), "a pass gave ", values.size(),
                   " values for ", Describe(*node), ", which has ", node->num_outputs());
    std::move(values.begin(), values.end(),
              rewriter.replacements_.begin() + graph.IdOf(Value{node}));
  }

  std::vector<GraphOutput> outputs = graph.outputs();
  for (GraphOutput& output : outputs) output.value = rewriter.Map(output.value);
  std::vector<NodePtr> inputs;
  std::unordered_set<NodePtr> listed;
  for (const NodePtr& old_input : graph.inputs()) {
    const NodePtr& input = rewriter.Map({old_input}).node;
    if (input->is_variable() && listed.insert(input).second) inputs.push_back(input);
  }
  return Graph(std::move(outputs), std::move(inputs), graph.metadata());
}

}  // namespace octavo
