// No operator has a backward rule. An open rank or size of an input is settled by trying values on
// the forward rule: if just one of them agrees with all that is known, it is the answer.

#include "graph/infer_both_ways.h"

#include <algorithm>
#include <set>

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/control_flow.h"
#include "graph/operator.h"

namespace octavo {
namespace {

/// Large enough for any window, and divisible by any small number.
constexpr int64_t kProbeSize = 5040;

using Infos = std::vector<ValueInfo>;

/// Copies of what is known round one node.
struct Surroundings {
  const Node& node;
  Infos inputs;
  Infos outputs;

  bool IsData(size_t slot) const { return node.slots()[slot].kind == SlotKind::kData; }

  /// What the forward rule gives for other inputs, or nullopt if it refuses them.
  std::optional<Infos> Forward(Infos tried) const {
    try {
      return InferShapesOfNode(node, tried, outputs);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  bool Allows(const Infos& tried) const {
    const std::optional<Infos> found = Forward(tried);
    return found && std::ranges::equal(*found, outputs, [](const auto& a, const auto& b) {
             return !a.shape || !b.shape || Unify(*a.shape, *b.shape);
           });
  }

  Infos WithSize(size_t slot, int axis, int64_t size) const {
    Infos tried = inputs;
    (*tried[slot].shape)[axis] = size;
    return tried;
  }
};

/// Every choice of ranks for the open slots. Many inputs are alike, as those of a concatenation
/// are.
std::vector<Shape> RankChoices(size_t slots, int most) {
  std::vector<Shape> choices;
  for (int64_t rank = 0; rank <= most; ++rank) {
    for (int64_t other = 0; slots == 2 && other <= most; ++other) choices.push_back({rank, other});
    if (slots != 2) choices.emplace_back(slots, rank);
  }
  return choices;
}

void SettleRanks(Surroundings& around) {
  std::vector<size_t> open;
  int highest = -1;
  for (size_t slot = 0; slot < around.inputs.size(); ++slot) {
    if (!around.inputs[slot].shape && around.IsData(slot)) open.push_back(slot);
  }
  for (const Infos* infos : {&around.inputs, &around.outputs}) {
    for (const ValueInfo& info : *infos)
      highest = std::max(highest, info.shape ? Rank(*info.shape) : -1);
  }
  const Operator& op = *around.node.op();
  const bool are_alike = op.variadic_inputs || op.shape_rule == ShapeRule::kElementwise;
  if (open.empty() || highest < 0 || (open.size() > 2 && !are_alike)) return;
  std::vector<std::set<int64_t>> allowed(open.size());
  const int most = std::min(highest + 2, kMaxRank);
  for (const Shape& ranks : RankChoices(open.size(), most)) {
    Infos tried = around.inputs;
    for (size_t i = 0; i < open.size(); ++i) tried[open[i]].shape = Shape(ranks[i], kUnknownDim);
    if (!around.Allows(tried)) continue;
    for (size_t i = 0; i < open.size(); ++i) allowed[i].insert(ranks[i]);
  }
  for (size_t i = 0; i < open.size(); ++i) {
    // The highest rank that was tried stands for all above it.
    if (allowed[i].size() == 1 && !allowed[i].contains(most)) {
      around.inputs[open[i]].shape = Shape(*allowed[i].begin(), kUnknownDim);
    }
  }
}

/// The sizes round the node, and those at which an output that grows evenly has its known size.
std::set<int64_t> LikelySizes(const Surroundings& around, size_t slot, int axis) {
  std::set<int64_t> sizes;
  for (const Infos* infos : {&around.inputs, &around.outputs}) {
    for (const ValueInfo& info : *infos) {
      if (info.shape) sizes.insert(info.shape->begin(), info.shape->end());
    }
  }
  const std::optional<Infos> low = around.Forward(around.WithSize(slot, axis, kProbeSize));
  const std::optional<Infos> high = around.Forward(around.WithSize(slot, axis, 2 * kProbeSize));
  for (size_t i = 0; low && high && i < around.outputs.size(); ++i) {
    const Shape wanted = around.outputs[i].shape.value_or(Shape());
    const Shape first = (*low)[i].shape.value_or(Shape());
    const Shape second = (*high)[i].shape.value_or(Shape());
    for (size_t j = 0; j < std::min({wanted.size(), first.size(), second.size()}); ++j) {
      if (wanted[j] == kUnknownDim || first[j] == second[j]) continue;
      sizes.insert(kProbeSize + (wanted[j] - first[j]) * kProbeSize / (second[j] - first[j]));
    }
  }
  std::erase_if(sizes, [](int64_t size) { return size <= 0; });
  return sizes;
}

void SettleSize(Surroundings& around, size_t slot, int axis) {
  const auto allows = [&](int64_t size) {
    return around.Allows(around.WithSize(slot, axis, size));
  };
  if (allows(kProbeSize) && allows(2 * kProbeSize)) return;
  std::set<int64_t> sizes = LikelySizes(around, slot, axis);
  std::erase_if(sizes, [&](int64_t size) { return !allows(size); });
  if (sizes.size() != 1) return;
  // A stride, broadcasting or a demand for a multiple would let one of these pass too.
  const int64_t size = *sizes.begin();
  for (const int64_t other : {int64_t{1}, size - 1, size + 1, 2 * size}) {
    if (other > 0 && other != size && allows(other)) return;
  }
  (*around.inputs[slot].shape)[axis] = size;
}

void InferBackward(Surroundings& around) {
  SettleRanks(around);
  for (size_t slot = 0; slot < around.inputs.size(); ++slot) {
    const Shape shape = around.inputs[slot].shape.value_or(Shape());
    for (int axis = 0; around.IsData(slot) && axis < Rank(shape); ++axis) {
      if (shape[axis] == kUnknownDim) SettleSize(around, slot, axis);
    }
  }
}

class Solver {
 public:
  Solver(const Graph& graph, const GraphFacts& facts)
      : graph_(graph), scopes_(FindScopes(graph)), infos_(graph.num_values()) {
    for (const NodePtr& node : graph.nodes()) {
      for (const Value& value : OutputsOf(node)) infos_[graph.IdOf(value)] = facts[value];
      Revisit(*node);
    }
  }

  GraphFacts Solve() && {
    // In the graph's order, so that a contradiction shows at the first node that has one.
    while (!pending_.empty()) {
      const NodePtr& node = graph_.nodes()[pending_.extract(pending_.begin()).value()];
      WithContext(Describe(*node), [&] { Visit(node); });
    }
    return {graph_, std::move(infos_)};
  }

 private:
  /// What holds inside a branch need not hold where it is not taken.
  void Revisit(const Node& node) {
    const int id = graph_.IdOf(node);
    if (node.op() != nullptr && ControlOf(node) == Control::kNone && scopes_.scope_of[id] == 0) {
      pending_.insert(id);
    }
  }

  Surroundings Around(const NodePtr& node) const {
    Surroundings around{*node};
    for (const Value& input : node->inputs()) around.inputs.push_back(infos_[graph_.IdOf(input)]);
    for (const Value& output : OutputsOf(node))
      around.outputs.push_back(infos_[graph_.IdOf(output)]);
    return around;
  }

  void Learn(const Value& value, const std::optional<Shape>& shape) {
    std::optional<Shape>& known = infos_[graph_.IdOf(value)].shape;
    if (!shape || shape == known) return;
    const std::optional<Shape> both = known ? Unify(*known, *shape) : shape;
    OCTAVO_REQUIRE(both, "it gives ", Quote(NameOf(value)), " the shape ", *shape,
                   ", but elsewhere that has the shape ", *known);
    if (both == known) return;
    known = both;
    Revisit(*value.node);
    for (const Use& use : graph_.UsesOf(value)) Revisit(*use.node);
  }

  void Visit(const NodePtr& node) {
    Surroundings around = Around(node);
    const Infos found = InferShapesOfNode(*node, around.inputs, around.outputs);
    for (int i = 0; i < node->num_outputs(); ++i) {
      Learn({node, i}, found[i].shape);
      around.outputs[i] = infos_[graph_.IdOf(Value{node, i})];
    }
    InferBackward(around);
    for (size_t slot = 0; slot < around.inputs.size(); ++slot) {
      Learn(node->inputs()[slot], around.inputs[slot].shape);
    }
  }

  const Graph& graph_;
  Scopes scopes_;
  Infos infos_;
  std::set<int> pending_;
};

}  // namespace

GraphFacts InferBothWays(const Graph& graph, const InfoMap& known) {
  return Solver(graph, Infer(graph, known)).Solve();
}

}  // namespace octavo
