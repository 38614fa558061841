// Layer norms and RMS norms that an exporter has written out.

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/shape.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/reduce.h"
#include "passes/pass.h"
#include "passes/tokens/shape_probe.h"

namespace octavo {
namespace {

bool IsProduct(const Node& node) { return IsAnyOf(node, {"broadcast_mul", "elemwise_mul"}); }

bool IsPower(const Node& node, double exponent) {
  return node.Is("_power_scalar") && node.params<ScalarParams>().scalar == exponent;
}

/// Walks up from the node that divides by the deviation, and then down through gamma and beta.
class NormMatcher {
 public:
  NormMatcher(const Graph& graph, const GraphFacts& facts) : graph_(graph), facts_(facts) {}

  bool Match(const NodePtr& quotient, int side) {
    const bool divides = quotient->Is("broadcast_div");
    if (divides ? side != 0 : !quotient->Is("broadcast_mul")) return false;
    nodes_ = {quotient};
    const std::optional<Value> variance = TakeRoot(quotient->inputs()[1 - side], !divides);
    const std::optional<Value> squared = variance ? TakeMeanSquare(*variance) : std::nullopt;
    if (!squared) return false;
    source_ = quotient->inputs()[side];
    const std::optional<Value> uncentred = Uncentred(source_);
    if (*squared != source_ && (!uncentred || Uncentred(*squared) != uncentred)) return false;
    if (uncentred) {
      for (const Value& centred : {source_, *squared}) {
        nodes_.insert(nodes_.end(), {centred.node, centred.node->inputs()[1].node});
      }
      source_ = *uncentred;
      centres_ = true;
    }
    if (facts_[source_].dtype != DType::kFloat32) return false;
    last_ = quotient;
    width_ = facts_[source_].shape->back();
    gamma_ = TakeVector("broadcast_mul");
    if (centres_) beta_ = TakeVector("broadcast_add");
    return width_ > 1;
  }

  void Replace(Pass& pass) {
    std::ranges::sort(nodes_, {}, [&](const NodePtr& node) { return graph_.IdOf(*node); });
    nodes_.erase(std::ranges::unique(nodes_).begin(), nodes_.end());
    const auto parameter = [&](const std::optional<Value>& own, const char* role, float neutral) {
      if (!own)
        return MakeConstant(last_->name() + role, Tensor({width_}, std::vector(width_, neutral)));
      return MakeConstant(NameOf(*own), ConstantOf(*own)->Reshaped({width_}));
    };
    NodeSpec spec = {.op = &pass.registry().Get(centres_ ? "LayerNorm" : "RMSNorm"),
                     .name = last_->name(),
                     .attributes = {{"axis", "-1"}, {"eps", FormatAttribute(eps_)}},
                     .inputs = {source_, parameter(gamma_, "_gamma", 1)}};
    if (centres_) spec.inputs.push_back(parameter(beta_, "_beta", 0));
    StandFor(spec, nodes_);
    pass.Replace(last_, [spec](const Rewriter& rewriter) mutable {
      spec.inputs[0] = rewriter.Map(spec.inputs[0]);
      return Value{MakeNode(spec)};
    });
  }

 private:
  Value Take(const Value& value) {
    nodes_.push_back(value.node);
    return value.node->inputs()[0];
  }

  /// v, given sqrt(v + eps) or its inverse.
  std::optional<Value> TakeRoot(Value value, bool inverse) {
    const Node& outer = *value.node;
    if (inverse && (outer.Is("reciprocal") ||
                    (outer.Is("_rdiv_scalar") && outer.params<ScalarParams>().scalar == 1))) {
      value = Take(value);
      inverse = false;
    }
    if (!value.node->Is(inverse ? "rsqrt" : "sqrt") && !IsPower(*value.node, inverse ? -0.5 : 0.5))
      return std::nullopt;
    value = Take(value);
    if (!value.node->Is("_plus_scalar")) return std::nullopt;
    eps_ = static_cast<float>(value.node->params<ScalarParams>().scalar);
    return eps_ >= 0 ? std::optional(Take(value)) : std::nullopt;
  }

  bool AveragesRows(const Node& node) const {
    if (!node.Is("mean") || !node.params<ReduceParams>().keepdims) return false;
    const std::optional<Shape>& shape = facts_[node.inputs()[0]].shape;
    if (!shape || shape->empty()) return false;
    const std::vector<bool> axes = ReducedAxes(node.params<ReduceParams>(), Rank(*shape));
    return axes.back() && std::ranges::count(axes, true) == 1;
  }

  std::optional<Value> TakeMeanSquare(const Value& variance) {
    if (!AveragesRows(*variance.node)) return std::nullopt;
    const Value squares = Take(variance);
    const Node& node = *squares.node;
    const bool fits = node.Is("square") || IsPower(node, 2) ||
                      (IsProduct(node) && node.inputs()[0] == node.inputs()[1]);
    return fits ? std::optional(Take(squares)) : std::nullopt;
  }

  /// x, given x - mean(x).
  std::optional<Value> Uncentred(const Value& value) const {
    if (!value.node->Is("broadcast_sub")) return std::nullopt;
    const Value& x = value.node->inputs()[0];
    const Node& mean = *value.node->inputs()[1].node;
    return AveragesRows(mean) && mean.inputs()[0] == x ? std::optional(x) : std::nullopt;
  }

  /// Takes the next node if it combines each row with a constant one.
  std::optional<Value> TakeVector(std::string_view op) {
    const NodePtr next = graph_.SoleConsumer({last_});
    if (next == nullptr || !next->Is(op)) return std::nullopt;
    const Value& other = next->inputs()[next->inputs()[0].node == last_ ? 1 : 0];
    const Tensor* vector = FloatConstant(other);
    if (vector == nullptr || width_ <= 1 || vector->size() != width_ ||
        vector->shape().back() != width_ || vector->rank() > Rank(*facts_[source_].shape)) {
      return std::nullopt;
    }
    nodes_.push_back(last_ = next);
    return other;
  }

  const Graph& graph_;
  const GraphFacts& facts_;
  std::vector<NodePtr> nodes_;
  NodePtr last_;
  Value source_;
  bool centres_ = false;
  float eps_ = 0;
  int64_t width_ = 0;
  std::optional<Value> gamma_;
  std::optional<Value> beta_;
};

}  // namespace

void JoinNorms(Pass& pass) {
  const Graph& graph = pass.graph();
  if (std::ranges::none_of(graph.nodes(), [](const NodePtr& node) { return node->Is("mean"); }))
    return;
  const GraphFacts facts = Infer(graph, RankedInputs(graph));
  for (const NodePtr& node : graph.nodes()) {
    for (const int side : {0, 1}) {
      NormMatcher matcher(graph, facts);
      if (!matcher.Match(node, side)) continue;
      matcher.Replace(pass);
      break;
    }
  }
}

}  // namespace octavo
