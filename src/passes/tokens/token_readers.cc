#include "passes/tokens/token_readers.h"

#include <algorithm>
#include <ranges>

#include "core/shape.h"
#include "graph/properties.h"
#include "operator/nn/attention.h"
#include "operator/tensor/indexing.h"
#include "operator/tensor/slice.h"
#include "passes/pass.h"
#include "passes/tokens/shape_probe.h"

namespace octavo {

bool ReadsOnlyShape(const Node& node) { return IsAnyOf(node, {"shape_array", "size_array"}); }

bool ServesOnlyShapes(const Graph& graph, const NodePtr& node, int steps) {
  if (ReadsOnlyShape(*node)) return true;
  return steps > 0 && MovementOf(*node) == Movement::kRearrange && node->num_outputs() == 1 &&
         !graph.IsOutput({node}) && std::ranges::all_of(graph.UsesOf({node}), [&](const Use& use) {
           return ServesOnlyShapes(graph, use.node, steps - 1);
         });
}

NodePtr SoleReader(const Graph& graph, const Value& value) {
  NodePtr reader;
  for (const Use& use : graph.UsesOf(value)) {
    if (ReadsOnlyShape(*use.node)) continue;
    if (reader != nullptr) return nullptr;
    reader = use.node;
  }
  return graph.IsOutput(value) ? nullptr : reader;
}

std::vector<bool> FindScoreValues(const Graph& graph) {
  std::vector<bool> is_score(graph.num_values());
  const auto marked = [&](const Value& value) { return is_score[graph.IdOf(value)]; };
  const auto passes_on = [&](const Use& use) {
    const Node& node = *use.node;
    if (node.Is("attention")) return use.slot >= kFirstScoreTerm;
    return node.Is("softmax") || ReadsOnlyShape(node) ||
           (!node.op()->multiplies && std::ranges::all_of(OutputsOf(use.node), marked));
  };
  for (const NodePtr& node : graph.nodes() | std::views::reverse) {
    for (const Value& value : OutputsOf(node)) {
      is_score[graph.IdOf(value)] =
          !graph.IsOutput(value) && std::ranges::all_of(graph.UsesOf(value), passes_on);
    }
  }
  return is_score;
}

bool HasTokenLayers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    return IsAnyOf(*node, {"attention", "quantized_token_fully_connected"});
  });
}

GraphFacts InferForTokens(const Graph& graph) {
  InfoMap inputs = RankedInputs(graph);
  for (auto& [name, info] : inputs) {
    if (info.shape) std::ranges::fill(*info.shape, kUnknownDim);
  }
  return Infer(graph, inputs);
}

TokenReaders::TokenReaders(const Graph& graph, const GraphFacts& facts,
                           const std::vector<std::vector<Value>>& attention_terms)
    : graph_(graph), facts_(facts), has_padding_(!attention_terms.empty()) {
  for (const std::vector<Value>& terms : std::set(attention_terms.begin(), attention_terms.end())) {
    bool is_masked = false;
    for (const Value& term : terms) {
      bool computes = false;
      std::set<const Node*> sources = SourcesOf(term, computes);
      is_masked |= !sources.empty();
      mask_inputs_.merge(sources);
    }
    has_padding_ &= is_masked;
  }
}

std::set<const Node*> TokenReaders::SourcesOf(const Value& value, bool& computes) const {
  std::set<const Node*> seen;
  std::set<const Node*> sources;
  for (std::vector<const Node*> open = {value.node.get()}; !open.empty();) {
    const Node* node = open.back();
    open.pop_back();
    if (ReadsOnlyShape(*node) || !seen.insert(node).second) continue;
    if (node->is_variable()) sources.insert(node);
    // Weights and tables have a matrix's worth of floats or codes.
    if (const Tensor* constant = node->is_constant() ? &*node->spec().constant : nullptr) {
      computes |= constant->size() > 1 &&
                  (constant->dtype() == DType::kFloat32 || constant->dtype() == DType::kInt8);
    }
    for (const Value& input : node->inputs()) open.push_back(input.node.get());
  }
  return sources;
}

bool TokenReaders::IsMask(const Value& value) const {
  bool computes = false;
  const std::set<const Node*> sources = SourcesOf(value, computes);
  return !computes && !sources.empty() && std::ranges::includes(mask_inputs_, sources);
}

bool TokenReaders::Masks(const Use& use, int axis) const {
  const Node& node = *use.node;
  if (IsAnyOf(node, {"broadcast_mul", "elemwise_mul"})) return IsMask(node.inputs()[1 - use.slot]);
  if (IsAnyOf(node, {"_npi_where", "where"})) return use.slot > 0 && IsMask(node.inputs()[0]);
  if (!node.Is("_npi_matmul")) return false;
  const int summed = Rank(*facts_[node.inputs()[use.slot]].shape) - 1 - use.slot;
  return axis == summed && IsMask(node.inputs()[1 - use.slot]);
}

bool TokenReaders::TakesFirst(const Use& use, int axis) const {
  if (use.slot != 0) return false;
  const Node& node = *use.node;
  const NodeFacts facts = facts_.Of(node);
  const int rank = Rank(facts.shape(0));
  if (node.Is("take")) {
    const Tensor* indices = facts.constant(1);
    return NormalizeAxis(node.params<TakeParams>().axis, rank) == axis && indices != nullptr &&
           indices->size() == 1 && indices->As(DType::kInt64).values<int64_t>()[0] == 0;
  }
  if (node.Is("slice_axis")) {
    const auto& params = node.params<SliceAxisParams>();
    return NormalizeAxis(params.axis, rank) == axis && params.begin == 0 && params.end == 1;
  }
  if (!node.Is("slice")) return false;
  const auto& params = node.params<SliceParams>();
  return axis < std::ssize(params.end) && params.begin[axis].value_or(0) == 0 &&
         params.end[axis] == 1 &&
         (axis >= std::ssize(params.step) || params.step[axis].value_or(1) > 0);
}

TokenNeeds TokenReaders::NeedsOf(const Value& value,
                                 const std::function<bool(const Node&)>& ignores) const {
  TokenNeeds needs;
  std::set<std::pair<Value, int>> seen;
  for (std::vector<std::pair<Value, int>> open = {{value, 1}}; !open.empty();) {
    const auto [at, axis] = open.back();
    open.pop_back();
    if (!seen.emplace(at, axis).second) continue;
    needs.real |= graph_.IsOutput(at);
    for (const Use& use : graph_.UsesOf(at)) {
      if (ServesOnlyShapes(graph_, use.node) || (at == value && ignores(*use.node))) continue;
      if (Rank(*facts_[value].shape) != 3) return {.all = true};
      if (TakesFirst(use, axis)) {
        needs.first = true;
        continue;
      }
      needs.real = true;
      if (Masks(use, axis)) continue;
      // Other arithmetic might turn the zeros at padded places into NaN.
      const bool only_moves = MovementOf(*use.node) != Movement::kNone || HeadOf(*use.node);
      int followed = 0;
      for (const AxisLink& link :
           only_moves ? AxesOf(facts_.Of(*use.node)) : std::vector<AxisLink>()) {
        if (link.AxisOf(use.slot) != axis) continue;
        open.emplace_back(Value{use.node, link.output}, link.axis);
        ++followed;
      }
      needs.all |= followed < use.node->num_outputs();
    }
  }
  return needs;
}

}  // namespace octavo
