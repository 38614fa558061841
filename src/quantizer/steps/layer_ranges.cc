#include "quantizer/steps/layer_ranges.h"

#include <algorithm>

#include "core/text.h"
#include "graph/attributes.h"
#include "graph/rewrite.h"

namespace octavo {
namespace {

constexpr size_t kMostSummandSamples = 32;

bool Clips(const EpilogueStep& step) {
  return step.kind == StepKind::kRelu || step.kind == StepKind::kClip;
}

/// The name that the layer's value had before its epilogue, if it needs a range of its own.
std::optional<std::string> NameBeforeEpilogue(const Node& layer) {
  const Epilogue steps = EpilogueOf(layer).steps;
  // Its channels are too unlike for one range, or it would have no scale step.
  if (HasStep(steps, StepKind::kScale)) return std::nullopt;
  std::vector<std::string> names;
  for (const Origin& origin : layer.origins()) {
    if (!origin.output.empty()) names.push_back(origin.output);
  }
  if (std::ranges::all_of(steps, Clips) || names.size() <= steps.size()) return std::nullopt;
  return names[names.size() - steps.size() - 1];
}

std::optional<Range> RangeBeforeEpilogue(const Node& layer, const Recipe& recipe) {
  const Statistics& statistics = *recipe.ranges->statistics();
  const std::optional<std::string> name = NameBeforeEpilogue(layer);
  if (!name || !statistics.contains(*name)) return std::nullopt;
  const auto factors = recipe.factors.find(layer.output_name(0));
  if (factors == recipe.factors.end()) return recipe.ranges->RangeOf({*name});
  const std::optional<ValueStatistics> divided = factors->second.Divide(statistics.at(*name));
  return divided ? std::optional(Union(divided->Extremes(), Range())) : std::nullopt;
}

/// Its 8-bit output less its addend, if the layer only adds and then clips. That is its own sum,
/// without the long tails that the clip would cut off anyway.
std::optional<Value> SummandOf(const NodePtr& node, const Registry& registry) {
  const EpilogueForm epilogue = EpilogueOf(*node);
  const Epilogue& steps = epilogue.steps;
  if (steps.empty() || steps[0].kind != StepKind::kAdd ||
      !std::all_of(steps.begin() + 1, steps.end(), Clips)) {
    return std::nullopt;
  }
  std::vector<Value> reals;
  for (const Value& value : {Value{node}, node->inputs()[epilogue.addend]}) {
    const std::optional<QuantizedValue> codes = FindRange(value);
    if (!codes) return std::nullopt;
    reals.push_back(registry.Apply("dequantize", Cat(node->name(), "_term", reals.size()),
                                   {codes->data, codes->min, codes->max}));
  }
  return registry.Apply("elemwise_sub", node->name() + "_summand", std::move(reals));
}

/// Ranges with the output's own step are tried too: where the addend is 0 or lies on that grid,
/// rounding twice is then no worse than once.
Range SummandRange(const ValueStatistics& summand, float output_step) {
  constexpr DType kType = DType::kUInt8;
  Range best = SearchRange({CalibMode::kMse}, summand.histogram, summand.Extremes(), kType);
  double least = SquaredError(summand.histogram, best, kType);
  for (int32_t zero_point = 0; zero_point <= HighestCode(kType); zero_point += 3) {
    const Range aligned = ExplicitEncoding(kType, {output_step, zero_point}).range;
    const double error = SquaredError(summand.histogram, aligned, kType);
    if (error < least) {
      least = error;
      best = aligned;
    }
  }
  return best;
}

/// Narrows the ranges of residual layers. With channel scales above all, their sums reach far below
/// anything that the ReLU lets through.
void NarrowToSummands(const Int8Model& model, const Registry& registry,
                      std::span<const Sample> samples, std::map<NodePtr, Range>& ranges) {
  const std::map<std::string, NodePtr> quantized = QuantizedNodes(model);
  std::vector<Value> summands;
  std::vector<std::pair<NodePtr, float>> steps;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto node = quantized.find(layer.node->name());
    const std::optional<Encoding> output = model.EncodingOf({layer.node});
    if (node == quantized.end() || !ranges.contains(node->second) || !output) continue;
    if (const std::optional<Value> summand = SummandOf(node->second, registry)) {
      summands.push_back(*summand);
      steps.emplace_back(node->second, output->params().scale);
    }
  }
  if (summands.empty()) return;
  Statistics seen = CollectStatistics(Graph(NameOutputs(summands), model.graph.inputs()),
                                      samples.first(std::min(samples.size(), kMostSummandSamples)));
  for (size_t i = 0; i < summands.size(); ++i) {
    ranges[steps[i].first] = SummandRange(seen[NameOf(summands[i])], steps[i].second);
  }
}

}  // namespace

Graph NoteLayerRanges(const Int8Model& model, const Recipe& recipe, const Registry& registry,
                      std::span<const Sample> samples) {
  if (!recipe.ranges) return model.graph;
  const std::map<std::string, NodePtr> quantized = QuantizedNodes(model);
  std::map<NodePtr, Range> ranges;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto node = quantized.find(layer.node->name());
    if (node == quantized.end() || !layer.rule.compute_bound || layer.rule.keeps_floats) continue;
    if (const auto range = RangeBeforeEpilogue(*layer.node, recipe)) ranges[node->second] = *range;
  }
  NarrowToSummands(model, registry, samples, ranges);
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
