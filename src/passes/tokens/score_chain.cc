#include "passes/tokens/score_chain.h"

#include <algorithm>

#include "core/shape.h"
#include "kernels/tokens/attention.h"
#include "passes/pass.h"
#include "passes/tokens/token_readers.h"

namespace octavo {
namespace {

constexpr size_t kLongestChain = 16;

bool MultipliesMatrices(const Node& node) { return IsAnyOf(node, {"_npi_matmul", "batch_dot"}); }

bool Transposes(const Node& product, const char* side) {
  return product.Is("batch_dot") && AttributeOr(product.attributes(), side, false);
}

/// Walks up from the second product. Each step gives the chain with all that lies above it.
class ChainFinder {
 public:
  explicit ChainFinder(const ShapeProbes& probes) : probes_(probes) {}

  std::optional<ScoreChain> FromWeights(ScoreChain chain, const Value& weights) const {
    const Node& node = *weights.node;
    if (!Enter(chain, weights)) return std::nullopt;
    if (RegroupsHeads(weights)) return FromWeights(std::move(chain), node.inputs()[0]);
    if (node.Is("_npi_where")) return FromSafeWeights(std::move(chain), node);
    if (!node.Is("softmax") || node.inputs().size() > 1) return std::nullopt;
    const int rank = probes_.RankOf(weights);
    const auto temperature =
        AttributeOr<std::optional<float>>(node.attributes(), "temperature", std::nullopt);
    chain.scale = 1 / temperature.value_or(1);
    if (NormalizeAxis(AttributeOr<int64_t>(node.attributes(), "axis", -1), rank) != rank - 1 ||
        chain.scale <= 0)
      return std::nullopt;
    return FromScores(std::move(chain), node.inputs()[0]);
  }

 private:
  bool Enter(ScoreChain& chain, const Value& value) const {
    chain.nodes.push_back(value.node);
    const int rank = probes_.RankOf(value);
    return (rank == 3 || rank == 4) && chain.nodes.size() <= kLongestChain;
  }

  bool RegroupsHeads(const Value& value) const {
    if (!IsReshape(*value.node) || probes_.RankOf(value.node->inputs()[0]) < 3) return false;
    return probes_.All([&](const GraphFacts& probe) {
      const Shape& after = *probe[value].shape;
      return std::equal(after.end() - 2, after.end(),
                        probe[value.node->inputs()[0]].shape->end() - 2);
    });
  }

  /// where(isnan(weights), 0, weights), or the same the other way round.
  std::optional<ScoreChain> FromSafeWeights(ScoreChain chain, const Node& where) const {
    const int kept = probes_.ScalarOf(where.inputs()[1]) == 0.0F ? 2 : 1;
    const Value& weights = where.inputs()[kept];
    NodePtr test = where.inputs()[0].node;
    for (; test->Is("Cast"); test = test->inputs()[0].node) chain.nodes.push_back(test);
    chain.nodes.push_back(test);
    const bool fits = probes_.ScalarOf(where.inputs()[3 - kept]) == 0.0F &&
                      test->Is(kept == 2 ? "broadcast_not_equal" : "broadcast_equal") &&
                      test->inputs() == std::vector{weights, weights};
    return fits ? FromWeights(std::move(chain), weights) : std::nullopt;
  }

  std::optional<ScoreChain> FromScores(ScoreChain chain, const Value& scores) const {
    const Node& node = *scores.node;
    if (!Enter(chain, scores)) return std::nullopt;
    if (MultipliesMatrices(node)) {
      chain.query = {node.inputs()[0], Transposes(node, "transpose_a")};
      chain.key = {node.inputs()[1], !Transposes(node, "transpose_b")};
      return chain;
    }
    if (RegroupsHeads(scores)) return FromScores(std::move(chain), node.inputs()[0]);
    if (const std::optional<ScaledValue> scaled = ScaledBy(node, probes_)) {
      chain.scale *= scaled->factor;
      return FromScores(std::move(chain), scaled->source);
    }
    for (int slot = 0; slot < std::ssize(node.inputs()); ++slot) {
      const std::optional<ScoreEdit> edit = EditOf(node, slot, chain.scale);
      if (!edit || !probes_.SameShape(scores, edit->scores)) continue;
      ScoreChain edited = chain;
      edited.edits.push_back(*edit);
      if (std::optional<ScoreChain> whole = FromScores(std::move(edited), edit->scores))
        return whole;
    }
    return std::nullopt;
  }

  /// What the node does to its input `slot`, where `scale` is applied afterwards.
  std::optional<ScoreEdit> EditOf(const Node& node, int slot, float scale) const {
    const std::vector<Value>& inputs = node.inputs();
    const bool subtracts = IsAnyOf(node, {"broadcast_sub", "elemwise_sub"}) && slot == 0;
    if (subtracts || IsAnyOf(node, {"broadcast_add", "elemwise_add"})) {
      return ScoreEdit{.operand = inputs[1 - slot],
                       .factor = subtracts ? -scale : scale,
                       .scores = inputs[slot]};
    }
    if (!node.Is("_npi_where") || slot == 0) return std::nullopt;
    const std::optional<float> fill = probes_.ScalarOf(inputs[3 - slot]);
    if (!fill || !(*fill * scale <= kernels::kHidingMask)) return std::nullopt;
    return ScoreEdit{.operand = inputs[0],
                     .fill = *fill * scale,
                     .fills_where = slot == 2,
                     .scores = inputs[slot]};
  }

  const ShapeProbes& probes_;
};

bool IsReadOutside(const Graph& graph, const std::vector<NodePtr>& nodes) {
  return std::any_of(nodes.begin() + 1, nodes.end(), [&](const NodePtr& node) {
    return graph.IsOutput({node}) || std::ranges::any_of(graph.UsesOf({node}), [&](const Use& use) {
             return !ReadsOnlyShape(*use.node) && std::ranges::count(nodes, use.node) == 0;
           });
  });
}

}  // namespace

bool MayAttend(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(),
                               [](const NodePtr& node) { return MultipliesMatrices(*node); }) >= 2;
}

std::optional<ScoreChain> FindScoreChain(const Graph& graph, const NodePtr& product,
                                         const ShapeProbes& probes) {
  if (!MultipliesMatrices(*product) || Transposes(*product, "transpose_a")) return std::nullopt;
  const ScoreChain start = {.value = {product->inputs()[1], Transposes(*product, "transpose_b")},
                            .nodes = {product}};
  std::optional<ScoreChain> chain = ChainFinder(probes).FromWeights(start, product->inputs()[0]);
  return chain && !IsReadOutside(graph, chain->nodes) ? chain : std::nullopt;
}

}  // namespace octavo
