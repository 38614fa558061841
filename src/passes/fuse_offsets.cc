#include "passes/fuse_offsets.h"

#include "graph/attributes.h"
#include "graph/passes.h"
#include "graph/rewrite.h"
#include "operator/tensor/elementwise.h"

namespace octavo {

Graph FuseOffsets(const Graph& graph) {
  const auto fuse = [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    if (!node->Is("quantize_v2") || !node->attributes().contains("min_calib_range")) return {};
    const Value& sum = node->inputs()[0];
    const bool subtracts = sum.node->Is("_minus_scalar");
    if (!subtracts && !sum.node->Is("_plus_scalar")) return {};
    const Value& input = sum.node->inputs()[0];
    if (graph.SoleConsumer(sum) != node || !input.node->is_variable()) return {};

    const auto scalar = static_cast<float>(sum.node->params<ScalarParams>().scalar);
    NodeSpec spec = rewriter.MappedSpec(*node);
    spec.attributes["offset"] = FormatAttribute(subtracts ? -scalar : scalar);
    spec.inputs = {rewriter.Map(input)};
    spec.origins = sum.node->origins();
    return OutputsOf(MakeNode(std::move(spec)));
  };
  return Verified("fuse offsets", graph, Rewrite(graph, fuse));
}

}  // namespace octavo
