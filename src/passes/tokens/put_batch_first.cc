// PyTorch's MultiheadAttention puts time first for its linear layers. With the swaps moved next to
// the heads, they become part of splitting and merging those.

#include "passes/pass.h"
#include "passes/tokens/score_chain.h"

namespace octavo {
namespace {

bool SwapsTimeAndBatch(const NodePtr& node) {
  return node != nullptr && node->Is("transpose") &&
         AttributeOr(node->attributes(), "axes", Shape()) == Shape{1, 0, 2};
}

bool MapsEachToken(const Node& node) {
  return node.Is("FullyConnected") && !AttributeOr(node.attributes(), "flatten", true) &&
         EpilogueOf(node).steps.empty();
}

/// second(first(x)) as first(second(x)).
void Commute(Pass& pass, const NodePtr& first, const NodePtr& second) {
  pass.Replace(second, [=](const Rewriter& rewriter) {
    NodeSpec inner = rewriter.MappedSpec(*second);
    inner.inputs[0] = rewriter.Map(first->inputs()[0]);
    NameInnerValue(inner, "batch_first");
    NodeSpec outer = rewriter.MappedSpec(*first);
    outer.inputs[0] = {MakeNode(std::move(inner))};
    outer.output_names = {second->output_name(0)};
    outer.origins.back().output = outer.output_names[0];
    if (SwapsTimeAndBatch(first)) outer.name = second->name() + "_time_first";
    return Value{MakeNode(std::move(outer))};
  });
}

}  // namespace

void PutBatchFirst(Pass& pass) {
  const Graph& graph = pass.graph();
  if (!MayAttend(graph)) return;
  for (const NodePtr& layer : graph.nodes()) {
    if (!MapsEachToken(*layer)) continue;
    const NodePtr before = layer->inputs()[0].node;
    const NodePtr after = graph.SoleConsumer({layer});
    if (SwapsTimeAndBatch(before)) {
      Commute(pass, before, layer);
    } else if (SwapsTimeAndBatch(after)) {
      Commute(pass, layer, after);
    }
  }
}

}  // namespace octavo
