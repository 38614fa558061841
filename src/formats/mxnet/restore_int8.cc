#include "formats/mxnet/restore_int8.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/check.h"
#include "formats/mxnet/lower_int8.h"
#include "graph/attributes.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"
#include "graph/rewrite.h"
#include "passes/fusion.h"

namespace octavo {
namespace {

/// What the file said, by node and value names, which folding and fusion keep.
class Int8Facts {
 public:
  /// Notes the annotations, and returns the graph without them.
  Graph Collect(const Graph& graph) {
    return Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
      if (node->op() == nullptr) return {};
      NodeSpec spec = rewriter.MappedSpec(*node);
      if (node->Is("_copy") && spec.attributes.contains(kInt8RangeKey)) {
        WithContext(Describe(*node),
                    [&] { NoteRange(spec.inputs[0], spec.attributes.at(kInt8RangeKey)); });
        return spec.inputs;
      }
      if (spec.attributes.erase(kInt8Key) == 0) return {};
      int8_nodes_.insert(node->name());
      return OutputsOf(MakeNode(std::move(spec)));
    });
  }

  /// Gives a range to each value that cannot leave those of its inputs.
  void PassRangesOn(const Graph& graph) {
    for (const NodePtr& node : graph.nodes()) {
      if (!StaysInRange(*node) || RangeOf({node})) continue;
      if (std::optional<Range> range = RangeOfAll(node->inputs())) {
        if (IsRectifier(*node)) range->min = 0;
        ranges_[node->output_name(0)] = *range;
      }
    }
  }

  bool RanInInt8(const Node& node) const {
    // The layers of a stack are its parts, under other names.
    const bool is_part = !node.origins().empty() && node.origins()[0].op == "RNN";
    return int8_nodes_.contains(is_part ? node.origins()[0].name : node.name());
  }

  /// nullopt unless each of the values has a range.
  std::optional<Range> RangeOfAll(const std::vector<Value>& values) const {
    Range all;
    for (const Value& value : values) {
      const Range* range = RangeOf(value);
      if (range == nullptr) return std::nullopt;
      all = Union(all, *range);
    }
    return all;
  }

 private:
  static bool HasAttribute(const Node& node, const char* key, std::string_view text) {
    const auto found = node.attributes().find(key);
    return found != node.attributes().end() && found->second == text;
  }
  static bool IsRectifier(const Node& node) {
    return node.Is("Activation") && HasAttribute(node, "act_type", "relu");
  }
  bool StaysInRange(const Node& node) const {
    return RanInInt8(node) &&
           (IsRectifier(node) || node.Is("Pooling") || node.Is("Flatten") || node.Is("Concat"));
  }

  const Range* RangeOf(const Value& value) const {
    const auto found = ranges_.find(NameOf(value));
    return found == ranges_.end() ? nullptr : &found->second;
  }

  /// MXNet has no zero point, so its codes reach as far below zero as above, or start at zero.
  void NoteRange(const Value& value, const std::string& text) {
    const auto ends = ParseAttribute<std::vector<float>>(text);
    if (ends.size() != 2) return;
    OCTAVO_REQUIRE(std::isfinite(ends[0]) && std::isfinite(ends[1]), "its range ", text,
                   " is not finite");
    const float reach = std::max(std::abs(ends[0]), std::abs(ends[1]));
    const bool is_signed = ends[0] < 0 && !IsRectifier(*value.node);
    ranges_.try_emplace(NameOf(value), Range{is_signed ? -reach : 0, reach});
  }

  std::unordered_set<std::string> int8_nodes_;
  std::unordered_map<std::string, Range> ranges_;
};

/// The codes of weights that the file held as int8 with one range, so that they round only once.
std::optional<QuantizedWeights> OriginalCodes(const Tensor& weights) {
  float limit = 0;
  for (const float weight : weights.values<float>()) limit = std::max(limit, std::abs(weight));
  const float scale = WeightScale(limit);
  const auto is_code = [&](float weight) {
    return std::abs(weight / scale - std::nearbyint(weight / scale)) < 1e-3F;
  };
  if (!std::ranges::all_of(weights.values<float>(), is_code)) return std::nullopt;
  QuantizedWeights result = {Tensor(DType::kInt8, weights.shape()),
                             std::vector(weights.shape()[0], limit)};
  std::ranges::transform(weights.values<float>(), result.codes.values<int8_t>().begin(),
                         [&](float weight) { return std::nearbyint(weight / scale); });
  return result;
}

QuantizeChoices Choose(const QuantizePlan& plan, const Int8Facts& facts) {
  QuantizeChoices choices;
  for (const RangeGroup& group : plan.groups) {
    const std::optional<Range> range = facts.RangeOfAll(group.sources);
    choices.encodings.push_back(range && group.calibrated ? std::optional(Encoding{.range = *range})
                                                          : std::nullopt);
  }
  for (const LayerPlan& layer : plan.layers) {
    const std::optional<LinearForm> form = LinearFormOf(*layer.node);
    if (!layer.quantized() || !form) continue;
    const Tensor* weights = ConstantOf(layer.node->inputs()[form->weight]);
    if (weights == nullptr) continue;
    if (auto codes = OriginalCodes(form->view.ToFilters(*weights)))
      choices.weights[layer.node->name()] = *codes;
  }
  return choices;
}

}  // namespace

Graph RestoreInt8(const Graph& graph, const Registry& registry) {
  const auto is_marked = [](const NodePtr& node) { return node->attributes().contains(kInt8Key); };
  if (std::ranges::none_of(graph.nodes(), is_marked)) return graph;

  Int8Facts facts;
  const Graph real = facts.Collect(graph);
  facts.PassRangesOn(real);
  const Graph fused = Fuse(Fold(real, registry), registry);
  PlanOptions options{.per_token = false};
  for (const NodePtr& node : fused.nodes()) {
    if (node->op() != nullptr && !facts.RanInInt8(*node)) {
      options.kept_float[node->name()] = "it is float in MXNet's file";
    }
  }
  const QuantizePlan plan = PlanQuantization(fused, registry, options);
  return QuantizeGraph(plan, Choose(plan, facts), registry,
                       {&registry.Get("quantize_v2"), &registry.Get("dequantize")});
}

}  // namespace octavo
