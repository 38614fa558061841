// GELU by way of tanh has too many spellings to list, so it is known by what it computes.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "passes/pass.h"

namespace octavo {
namespace {

constexpr size_t kMostGeluNodes = 12;

/// Nodes that map one value element by element.
class Curve {
 public:
  /// Grows up from `last` until all its branches meet in one value, past a tanh.
  static std::optional<Curve> EndingAt(const Graph& graph, const NodePtr& last) {
    Curve curve;
    bool has_tanh = false;
    std::map<int, Value> open = {{graph.IdOf(Value{last}), {last}}};
    while (!has_tanh || open.size() > 1) {
      const NodePtr node = open.extract(std::prev(open.end())).mapped().node;
      const std::optional<ScalarForm> form = ScalarFormOf(*node);
      const bool maps =
          (form && form->function) ||
          IsAnyOf(*node, {"broadcast_mul", "elemwise_mul", "broadcast_add", "elemwise_add"});
      if (!maps || curve.nodes_.size() == kMostGeluNodes) return std::nullopt;
      has_tanh |= form && form->step && form->step->kind == StepKind::kTanh;
      curve.nodes_.insert(curve.nodes_.begin(), node);
      for (const Value& input : node->inputs()) open.emplace(graph.IdOf(input), input);
    }
    curve.source_ = open.begin()->second;
    return curve;
  }

  const std::vector<NodePtr>& nodes() const { return nodes_; }
  const Value& source() const { return source_; }

  float operator()(float x) const {
    std::map<Value, float> values = {{source_, x}};
    for (const NodePtr& node : nodes_) {
      const float a = values.at(node->inputs().front());
      const float b = values.at(node->inputs().back());
      const std::optional<ScalarForm> form = ScalarFormOf(*node);
      values[{node}] = form                                                ? form->function(a)
                       : IsAnyOf(*node, {"broadcast_mul", "elemwise_mul"}) ? a * b
                                                                           : a + b;
    }
    return values.at({nodes_.back()});
  }

 private:
  std::vector<NodePtr> nodes_;
  Value source_;
};

bool IsTanhGelu(const Curve& curve) {
  // The far points would show a clip.
  return std::ranges::all_of(
      std::array{-1e6, -9.0, -3.0, -1.7, -0.6, 0.1, 0.8, 1.5, 2.4, 5.0, 1e6}, [&](double x) {
        const double gelu =
            x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
        return std::abs(curve(static_cast<float>(x)) - gelu) < 2e-6 * std::max(1.0, gelu);
      });
}

}  // namespace

void JoinTanhGelu(Pass& pass) {
  for (const NodePtr& node : pass.graph().nodes()) {
    if (!IsAnyOf(*node, {"broadcast_mul", "elemwise_mul", "_mul_scalar", "_div_scalar"})) continue;
    const std::optional<Curve> curve = Curve::EndingAt(pass.graph(), node);
    if (!curve || !IsTanhGelu(*curve) || !pass.IsFloat32(curve->source())) continue;
    pass.Replace(node, [&pass, node, curve](const Rewriter& rewriter) {
      NodeSpec spec = {.op = &pass.registry().Get("Activation"),
                       .name = node->name(),
                       .attributes = {{"act_type", "gelu_tanh"}},
                       .inputs = {rewriter.Map(curve->source())}};
      StandFor(spec, curve->nodes());
      return Value{MakeNode(std::move(spec))};
    });
  }
}

}  // namespace octavo
