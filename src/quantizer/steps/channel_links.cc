#include "quantizer/steps/channel_links.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/shape.h"
#include "graph/algorithms.h"
#include "graph/infer.h"
#include "operator/nn/activation.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/convolution.h"
#include "operator/nn/fully_connected.h"
#include "operator/nn/pooling.h"
#include "operator/tensor/concat.h"
#include "passes/fusion.h"

namespace octavo {
namespace {

Epilogue StepsOf(const Node& node) {
  if (node.op() == nullptr) return {};
  if (const std::optional<EpilogueStep> step = ActivationStep(node)) return {*step};
  return EpilogueOf(node);
}

/// Whether scaling a channel before the node's steps is the same as after them. A final clip at
/// [0, b] counts if the output is 8-bit: a channel that never reached b saturates there anyway.
bool StepsKeepScale(const LayerPlan& layer) {
  Epilogue steps = StepsOf(*layer.node);
  if (layer.quantized() && !layer.writes_float && !steps.empty() &&
      steps.back().kind == StepKind::kClip && steps.back().alpha == 0) {
    steps.pop_back();
  }
  return std::ranges::all_of(steps, [](const EpilogueStep& step) {
    return step.kind == StepKind::kAdd || step.kind == StepKind::kRelu ||
           step.kind == StepKind::kLeaky || step.kind == StepKind::kPrelu;
  });
}

/// Whether its parameters can take a factor for each channel of its data and of its output.
bool AbsorbsFactors(const LayerPlan& layer, const Shape& data) {
  const Node& node = *layer.node;
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    const bool is_parameter = node.slots()[slot].kind != SlotKind::kData;
    if (is_parameter && ConstantOf(node.inputs()[slot]) == nullptr) return false;
  }
  if (!layer.quantized()) return false;
  if (node.Is("Convolution")) return !node.params<ConvolutionParams>().channels_last();
  if (node.Is("FullyConnected"))
    return node.params<FullyConnectedParams>().flatten || Rank(data) == 2;
  return node.Is("BatchNorm") && node.params<BatchNormParams>().axis == 1;
}

/// How many of its first inputs it passes on channel by channel, with their factors.
size_t PassedInputs(const Node& node, const Shape& data, const Shape& output) {
  if (node.Is("fused_add") || node.Is("elemwise_add")) return 2;
  if (node.Is("Concat")) {
    return NormalizeAxis(node.params<ConcatParams>().dim, Rank(data)) == 1 ? node.inputs().size()
                                                                           : 0;
  }
  if (node.Is("Pooling")) return node.params<PoolingParams>().channels_last() ? 0 : 1;
  if (node.Is("Flatten") || node.Is("Reshape")) return Rank(output) == 2 && output[0] == data[0];
  return ActivationStep(node) || (node.Is("UpSampling") && node.inputs().size() == 1);
}

/// Numbers every channel of every value, and notes which are tied and which are fixed.
class Linker {
 public:
  Linker(const QuantizePlan& plan, const Statistics& statistics, const ShapeMap& shapes)
      : graph_(*plan.graph),
        facts_(Infer(graph_, WithShapes(shapes))),
        channels_(graph_.num_values()) {
    for (const LayerPlan& layer : plan.layers) {
      for (const Value& value : OutputsOf(layer.node)) Number(value, statistics);
      Visit(layer);
    }
    for (const GraphOutput& output : graph_.outputs()) Fix(output.value);
  }

  ChannelLinks Finish() && {
    const std::vector<int> components = ConnectedComponents(std::ssize(is_fixed_), ties_);
    ChannelLinks result{std::move(channels_), std::vector<bool>(is_fixed_.size())};
    for (size_t i = 0; i < is_fixed_.size(); ++i) {
      if (is_fixed_[i]) result.is_fixed[components[i]] = true;
    }
    for (std::vector<int>& channels : result.links) {
      for (int& channel : channels) channel = components[channel];
    }
    return result;
  }

 private:
  const std::vector<int>& ChannelsOf(const Value& value) const {
    return channels_[graph_.IdOf(value)];
  }

  void Number(const Value& value, const Statistics& statistics) {
    const std::optional<Shape>& shape = facts_[value].shape;
    const auto seen = statistics.find(NameOf(value));
    if (!shape || Rank(*shape) < 2 || seen == statistics.end() ||
        std::ssize(seen->second.channels) != (*shape)[1]) {
      return;
    }
    std::vector<int>& channels = channels_[graph_.IdOf(value)];
    channels.resize((*shape)[1]);
    std::iota(channels.begin(), channels.end(), static_cast<int>(is_fixed_.size()));
    is_fixed_.resize(is_fixed_.size() + channels.size());
  }

  void Fix(const Value& value) {
    for (const int channel : ChannelsOf(value)) is_fixed_[channel] = true;
  }

  /// Ties the inputs, side by side, to the output, whose channels may each repeat one of theirs.
  void Tie(std::span<const Value> inputs, const Value& output) {
    std::vector<int> sources;
    bool complete = true;
    for (const Value& input : inputs) {
      complete &= !ChannelsOf(input).empty();
      sources.insert(sources.end(), ChannelsOf(input).begin(), ChannelsOf(input).end());
    }
    const std::vector<int>& targets = ChannelsOf(output);
    if (!complete || targets.empty() || targets.size() % sources.size() != 0) {
      for (const Value& input : inputs) Fix(input);
      return Fix(output);
    }
    const size_t repeats = targets.size() / sources.size();
    for (size_t i = 0; i < targets.size(); ++i)
      ties_.emplace_back(sources[i / repeats], targets[i]);
  }

  void Visit(const LayerPlan& layer) {
    const Node& node = *layer.node;
    const std::span<const Value> inputs = node.inputs();
    const Value output{layer.node};
    size_t understood = 0;
    bool scalable = false;
    if (node.num_outputs() == 1 && !inputs.empty() && !ChannelsOf(inputs[0]).empty() &&
        !ChannelsOf(output).empty()) {
      const Shape& data = *facts_[inputs[0]].shape;
      const bool absorbs = AbsorbsFactors(layer, data);
      understood = absorbs ? 1 : PassedInputs(node, data, *facts_[output].shape);
      scalable = understood > 0 && StepsKeepScale(layer);
      if (node.Is("Concat") && understood > 0) {
        Tie(inputs, output);
      } else if (!absorbs) {
        for (size_t slot = 0; slot < understood; ++slot) Tie(inputs.subspan(slot, 1), output);
      }
    }
    for (size_t slot = understood; slot < inputs.size(); ++slot) {
      if (node.slots()[slot].name == "addend") {
        Tie(inputs.subspan(slot, 1), output);
      } else {
        Fix(inputs[slot]);
      }
    }
    if (scalable) return;
    for (const Value& value : OutputsOf(layer.node)) Fix(value);
  }

  const Graph& graph_;
  GraphFacts facts_;
  std::vector<std::vector<int>> channels_;
  std::vector<bool> is_fixed_;
  std::vector<Edge> ties_;
};

}  // namespace

ChannelLinks LinkChannels(const QuantizePlan& plan, const Statistics& statistics,
                          const ShapeMap& shapes) {
  return Linker(plan, statistics, shapes).Finish();
}

float FinalClipOf(const Node& node) {
  const Epilogue steps = StepsOf(node);
  return !steps.empty() && steps.back().kind == StepKind::kClip
             ? steps.back().beta
             : std::numeric_limits<float>::infinity();
}

}  // namespace octavo
