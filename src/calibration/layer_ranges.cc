#include "calibration/layer_ranges.h"

#include <algorithm>

#include "graph/attributes.h"
#include "graph/rewrite.h"
#include "operator/nn/fusion.h"

namespace octavo {
namespace {

/// The name that the layer's value had before its epilogue, if it needs a range of its own.
std::optional<std::string> NameBeforeEpilogue(const Node& layer) {
  const Epilogue steps = EpilogueOf(layer);
  std::vector<std::string> names;
  for (const Origin& origin : layer.origins()) {
    if (!origin.output.empty()) names.push_back(origin.output);
  }
  const auto clips = [](const EpilogueStep& step) {
    return step.kind == StepKind::kRelu || step.kind == StepKind::kClip;
  };
  if (std::ranges::all_of(steps, clips) || names.size() <= steps.size()) return std::nullopt;
  return names[names.size() - steps.size() - 1];
}

std::optional<Range> RangeBeforeEpilogue(const Node& layer, const Recipe& recipe) {
  const Statistics& statistics = *recipe.ranges->statistics();
  const std::optional<std::string> name = NameBeforeEpilogue(layer);
  if (!name || !statistics.contains(*name)) return std::nullopt;
  const auto factors = recipe.factors.find(layer.output_name(0));
  if (factors == recipe.factors.end()) return recipe.ranges->RangeOf({*name});
  return Union(statistics.at(*name).DividedBy(factors->second).Extremes(), Range());
}

}  // namespace

Graph NoteLayerRanges(const Int8Model& model, const Recipe& recipe) {
  if (!recipe.ranges) return model.graph;
  const std::map<std::string, NodePtr> quantized = QuantizedNodes(model);
  std::map<NodePtr, Range> ranges;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto node = quantized.find(layer.node->name());
    if (node == quantized.end() || !layer.rule.heavy) continue;
    if (const auto range = RangeBeforeEpilogue(*layer.node, recipe)) ranges[node->second] = *range;
  }
  return Rewrite(model.graph, [&](const NodePtr& node, const Rewriter& rewriter) {
    const auto range = ranges.find(node);
    if (range == ranges.end()) return std::vector<Value>();
    NodeSpec spec = rewriter.MappedSpec(*node);
    spec.attributes["__layer_range__"] =
        FormatAttribute(std::vector{range->second.min, range->second.max});
    return OutputsOf(MakeNode(std::move(spec)));
  });
}

}  // namespace octavo
