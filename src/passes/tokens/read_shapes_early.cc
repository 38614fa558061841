// A mask that takes its size from one layer's result would have to wait for that layer.

#include <algorithm>

#include "graph/row_form.h"
#include "passes/pass.h"
#include "passes/tokens/token_readers.h"

namespace octavo {

void ReadShapesEarly(Pass& pass) {
  const Graph& graph = pass.graph();
  const GraphFacts facts = InferForTokens(graph);
  // The first value with the same tokens, for those that have one.
  std::map<Value, Value> firsts;
  const auto first_of = [&](const Value& value) {
    return firsts.contains(value) ? firsts.at(value) : value;
  };
  for (const NodePtr& node : graph.nodes()) {
    if (node->Is("shape_array") && firsts.contains(node->inputs()[0])) {
      const Value& first = firsts.at(node->inputs()[0]);
      const Tensor width({1}, std::vector{facts[node->inputs()[0]].shape->back()});
      pass.Replace(node, [=, &registry = pass.registry()](const Rewriter& rewriter) {
        const std::string& name = node->name();
        const Value shape = registry.Apply("shape_array", name + "_early", {rewriter.Map(first)});
        const Value tokens = registry.Apply("slice_axis", name + "_tokens", {shape},
                                            {{"axis", "0"}, {"begin", "0"}, {"end", "-1"}});
        return registry.Apply("Concat", name, {tokens, MakeConstant(name + "_width", width)},
                              {{"dim", "0"}});
      });
    }
    const std::optional<RowForm> form =
        node->op() == nullptr ? std::nullopt : RowFormOf(facts.Of(*node));
    if (!form || std::holds_alternative<kernels::RowLookup>(form->steps[0].operation)) continue;
    const RowStep& step = form->steps[0];
    const Value first = first_of(node->inputs()[step.operands[0]]);
    const bool may_broadcast = std::holds_alternative<kernels::RowArithmetic>(step.operation) &&
                               first_of(node->inputs()[step.operands[1]]) != first;
    if (!may_broadcast) firsts[{node}] = first;
  }
}

}  // namespace octavo
