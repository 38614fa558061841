#include "quantizer/steps/channel_links.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/shape.h"
#include "graph/algorithms.h"
#include "graph/infer.h"
#include "graph/properties.h"
#include "passes/channel_factors.h"

namespace octavo {
namespace {

Epilogue AllStepsOf(const Node& node) {
  if (const std::optional<EpilogueStep> step = ActivationStep(node)) return {*step};
  return EpilogueOf(node).steps;
}

/// Whether scaling a channel before the node's steps is the same as after them.
bool StepsKeepScale(const LayerPlan& layer) {
  Epilogue steps = AllStepsOf(*layer.node);
  if (SaturatesAtFinalClip(layer)) steps.pop_back();
  return PassesScale(steps);
}

/// Numbers every channel of every value, and notes which are tied and which are fixed.
class Linker {
 public:
  Linker(const QuantizePlan& plan, const Statistics& statistics, const ShapeMap& shapes,
         const std::vector<bool>& ties_addend)
      : graph_(*plan.graph),
        ties_addend_(ties_addend),
        facts_(Infer(graph_, WithShapes(shapes))),
        channels_(graph_.num_values()),
        axes_(graph_.num_values()) {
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
    if (!shape || seen == statistics.end()) return;
    const int axis = seen->second.axis;
    if (axis >= Rank(*shape) || std::ssize(seen->second.channels) != (*shape)[axis]) return;
    axes_[graph_.IdOf(value)] = axis;
    std::vector<int>& channels = channels_[graph_.IdOf(value)];
    channels.resize((*shape)[axis]);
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

  bool HasChannelsOn(const Value& value, int64_t axis) const {
    const std::optional<int>& own = axes_[graph_.IdOf(value)];
    return own && *own == (axis < 0 ? axis + Rank(*facts_[value].shape) : axis);
  }

  /// Finds how factors get from a node's inputs to its output, before its steps. Returns the slots
  /// that need not be fixed, of which there are none if the output cannot have factors.
  std::vector<int> Follow(const LayerPlan& layer) {
    const Node& node = *layer.node;
    const std::span<const Value> inputs = node.inputs();
    const Value output{layer.node};
    if (node.num_outputs() > 1 || inputs.empty() || ChannelsOf(output).empty()) return {};
    if (const std::optional<ChannelAxes> axes = AbsorbsFactors(node)) {
      const bool fits = layer.quantized() && HasChannelsOn(inputs[0], axes->in) &&
                        HasChannelsOn(output, axes->out);
      return fits ? std::vector{0} : std::vector<int>();
    }

    const int axis = *axes_[graph_.IdOf(output)];
    const std::vector<AxisLink> links = AxesOf(facts_.Of(node));
    const auto link = std::ranges::find(links, axis, &AxisLink::axis);
    const bool joins =
        link == links.end() && MovementOf(node) == Movement::kConcat &&
        Rank(*facts_[output].shape) == Rank(facts_[inputs[0]].shape.value_or(Shape()));
    if (link != links.end() && !link->passes_scale && !link->proportional_to.empty()) {
      // As in squeeze-and-excite: the map keeps its factors, and the gate has none.
      const int slot = std::ranges::max(link->proportional_to, {}, [&](int i) {
        return NumElements(facts_[inputs[i]].shape.value_or(Shape()));
      });
      if (!HasChannelsOn(inputs[slot], *link->AxisOf(slot))) return {};
      Tie(inputs.subspan(slot, 1), output);
      return {slot};
    }
    // Whether a step lets factors through is decided with the epilogue's.
    if (!joins && (link == links.end() || !(link->passes_scale || ActivationStep(node)))) return {};
    std::vector<int> slots;
    for (int slot = 0; slot < std::ssize(inputs); ++slot) {
      const std::optional<int> from = joins ? axis : link->AxisOf(slot);
      if (!from || node.slots()[slot].kind != SlotKind::kData) continue;
      if (!HasChannelsOn(inputs[slot], *from)) return {};
      slots.push_back(slot);
    }
    if (joins) {
      Tie(inputs, output);
    } else {
      for (const int slot : slots) Tie(inputs.subspan(slot, 1), output);
    }
    return slots;
  }

  void Visit(const LayerPlan& layer) {
    const std::span<const Value> inputs = layer.node->inputs();
    const Value output{layer.node};
    const std::vector<int> followed = Follow(layer);
    const int addend = EpilogueOf(*layer.node).addend;
    const bool keeps_scale = StepsKeepScale(layer);
    const bool rescales =
        !followed.empty() && !layer.rule.keeps_floats && TakesScaleSteps(*layer.node);
    const bool frees_addend = rescales && !(keeps_scale && ties_addend_[graph_.IdOf(*layer.node)]);
    bool scalable = rescales || (!followed.empty() && keeps_scale);
    for (int slot = 0; slot < std::ssize(inputs); ++slot) {
      if (slot == addend && axes_[graph_.IdOf(inputs[slot])] == axes_[graph_.IdOf(output)]) {
        if (!frees_addend) Tie(inputs.subspan(slot, 1), output);
      } else if (!std::ranges::binary_search(followed, slot)) {
        Fix(inputs[slot]);
        scalable &= slot != addend;
      }
    }
    if (scalable) return;
    for (const Value& value : OutputsOf(layer.node)) Fix(value);
  }

  const Graph& graph_;
  const std::vector<bool>& ties_addend_;
  GraphFacts facts_;
  std::vector<std::vector<int>> channels_;
  /// By value id, for those with channels.
  std::vector<std::optional<int>> axes_;
  std::vector<bool> is_fixed_;
  std::vector<Edge> ties_;
};

}  // namespace

ChannelLinks LinkChannels(const QuantizePlan& plan, const Statistics& statistics,
                          const ShapeMap& shapes, const std::vector<bool>& ties_addend) {
  return Linker(plan, statistics, shapes, ties_addend).Finish();
}

bool SaturatesAtFinalClip(const LayerPlan& layer) {
  const Epilogue steps = AllStepsOf(*layer.node);
  return layer.quantized() && !layer.writes_float && !steps.empty() &&
         steps.back().kind == StepKind::kClip && steps.back().alpha == 0;
}

float FinalClipOf(const Node& node) {
  const Epilogue steps = AllStepsOf(node);
  return !steps.empty() && steps.back().kind == StepKind::kClip
             ? steps.back().beta
             : std::numeric_limits<float>::infinity();
}

}  // namespace octavo
