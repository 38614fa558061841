#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_set>

#include "operator/nn/activation.h"
#include "passes/linear_map.h"

namespace octavo {
namespace {

/// Exporters round constants such as 1/6.
bool Close(double value, double wanted) { return std::abs(value - wanted) < 1e-6; }

struct Bounds {
  double low;
  double high;
};

std::optional<Bounds> BoundsOf(const Node& node) {
  const std::optional<EpilogueStep> step = ActivationStep(node);
  if (step && step->kind == StepKind::kRelu) return {{0, INFINITY}};
  if (step && step->kind == StepKind::kClip && step->alpha <= step->beta) {
    return {{step->alpha, step->beta}};
  }
  return std::nullopt;
}

/// Walks up from a pattern's last node, taking the nodes that only the pattern reads.
class Matcher {
 public:
  Matcher(Pass& pass, const NodePtr& last) : pass_(&pass), last_(last), at_{last} {}

  const Value& at() const { return at_; }
  const std::vector<NodePtr>& taken() const { return taken_; }
  void MoveTo(const Value& value) { at_ = value; }

  /// Takes the next node if `fits`, and moves to its first input.
  NodePtr Take(const std::function<bool(const Node&)>& fits) {
    if (!CanTake() || !fits(*at_.node)) return nullptr;
    return Advance(at_.node->inputs()[0]);
  }

  NodePtr TakeStep(StepKind kind) {
    return Take([kind](const Node& node) {
      const std::optional<EpilogueStep> step = ActivationStep(node);
      return step && step->kind == kind;
    });
  }

  /// Takes any arithmetic with scalars, and returns what it adds up to.
  ChannelScaleShift TakeLinear() {
    ChannelScaleShift total;
    while (CanTake()) {
      const std::optional<LinearMap> map = LinearMapOf(*pass_, at_.node);
      if (!map || !map->is_uniform()) break;
      total = {total.scale * (*map)[0].scale, total.scale * (*map)[0].shift + total.shift};
      Advance(map->source);
    }
    return total;
  }

  /// Takes any run of lower and upper bounds, and returns the clip that it adds up to.
  std::optional<Bounds> TakeBounds() {
    std::optional<Bounds> total;
    while (const NodePtr node = Take([](const Node& n) { return BoundsOf(n).has_value(); })) {
      const Bounds inner = *BoundsOf(*node);
      const Bounds outer = total.value_or(inner);
      total = {std::clamp(inner.low, outer.low, outer.high),
               std::clamp(inner.high, outer.low, outer.high)};
    }
    return total;
  }

 private:
  bool CanTake() const {
    constexpr size_t kLongestPattern = 8;
    return taken_.size() < kLongestPattern && at_.node->op() != nullptr &&
           (at_.node == last_ || pass_->graph().SoleConsumer(at_) != nullptr);
  }

  NodePtr Advance(Value next) {
    taken_.push_back(at_.node);
    at_ = std::move(next);
    return taken_.back();
  }

  Pass* pass_;
  NodePtr last_;
  Value at_;
  std::vector<NodePtr> taken_;
};

/// An epilogue step, or else the act_type of an Activation.
struct Joined {
  std::optional<EpilogueStep> step;
  const char* act_type = nullptr;
};

/// outer(clip(inner(x))) as the alpha and beta of a hard sigmoid, if it runs from 0 to 1.
std::optional<EpilogueStep> TakeHardSigmoid(Matcher& matcher, ChannelScaleShift outer) {
  ChannelScaleShift own;
  std::optional<Bounds> bounds = matcher.TakeBounds();
  if (!bounds) {
    const NodePtr node = matcher.TakeStep(StepKind::kHardSigmoid);
    if (!node) return std::nullopt;
    own = {ActivationStep(*node)->alpha, ActivationStep(*node)->beta};
    bounds = {0, 1};
  }
  if (!Close(outer.scale * bounds->low + outer.shift, 0) ||
      !Close(outer.scale * bounds->high + outer.shift, 1)) {
    return std::nullopt;
  }
  const ChannelScaleShift inner = matcher.TakeLinear();
  const double alpha = outer.scale * own.scale * inner.scale;
  const double beta = outer.scale * (own.scale * inner.shift + own.shift) + outer.shift;
  return {{StepKind::kHardSigmoid, static_cast<float>(alpha), static_cast<float>(beta)}};
}

/// The activation x * factor * gate(x), with the matcher at the gate's output.
std::optional<Joined> TakeGate(Matcher& matcher, double factor) {
  ChannelScaleShift outer = matcher.TakeLinear();
  outer = {outer.scale * factor, outer.shift * factor};
  const bool bare = Close(outer.scale, 1) && outer.shift == 0;
  if (bare && matcher.TakeStep(StepKind::kSigmoid)) {
    const ChannelScaleShift inner = matcher.TakeLinear();
    if (inner.shift != 0) return std::nullopt;
    return {{EpilogueStep{StepKind::kSwish, static_cast<float>(inner.scale)}}};
  }
  if (bare && matcher.TakeStep(StepKind::kTanh)) {
    const NodePtr softrelu = matcher.Take([](const Node& node) {
      return node.Is("Activation") &&
             node.params<ActivationParams>().act_type == ActivationParams::Type::kSoftRelu;
    });
    return softrelu ? std::optional(Joined{.act_type = "mish"}) : std::nullopt;
  }
  if (matcher.Take([](const Node& node) { return node.Is("erf"); })) {
    const ChannelScaleShift inner = matcher.TakeLinear();
    const bool fits = Close(outer.scale, 0.5) && Close(outer.shift, 0.5) &&
                      Close(inner.scale, 1 / std::numbers::sqrt2) && inner.shift == 0;
    return fits ? std::optional(Joined{.act_type = "gelu"}) : std::nullopt;
  }
  const std::optional<EpilogueStep> gate = TakeHardSigmoid(matcher, outer);
  if (!gate) return std::nullopt;
  return {{EpilogueStep{StepKind::kHardSwish, gate->alpha, gate->beta}}};
}

/// x * gate(x), with x as input `side` of the product.
std::optional<Joined> MatchGated(Matcher& matcher, int side) {
  const ChannelScaleShift outer = matcher.TakeLinear();
  const NodePtr product = matcher.Take(
      [](const Node& node) { return IsAnyOf(node, {"elemwise_mul", "broadcast_mul"}); });
  if (!product) return std::nullopt;
  matcher.MoveTo(product->inputs()[side]);
  const ChannelScaleShift inner = matcher.TakeLinear();
  if (outer.shift != 0 || inner.shift != 0) return std::nullopt;
  const Value x = matcher.at();
  matcher.MoveTo(product->inputs()[1 - side]);
  const std::optional<Joined> joined = TakeGate(matcher, outer.scale * inner.scale);
  return matcher.at() == x ? joined : std::nullopt;
}

/// max(x, slope * x), with x as input `side`.
std::optional<Joined> MatchLeaky(Matcher& matcher, int side) {
  const NodePtr larger = matcher.Take(
      [](const Node& node) { return IsAnyOf(node, {"_maximum", "broadcast_maximum"}); });
  if (!larger) return std::nullopt;
  matcher.MoveTo(larger->inputs()[1 - side]);
  const auto [slope, shift] = matcher.TakeLinear();
  if (matcher.at() != larger->inputs()[side] || shift != 0 || slope > 1) return std::nullopt;
  return {{EpilogueStep{StepKind::kLeaky, static_cast<float>(slope)}}};
}

std::optional<Joined> MatchClip(Matcher& matcher) {
  const std::optional<Bounds> bounds = matcher.TakeBounds();
  if (!bounds) return std::nullopt;
  return {{EpilogueStep{StepKind::kClip, static_cast<float>(bounds->low),
                        static_cast<float>(bounds->high)}}};
}

std::optional<Joined> MatchHardSigmoid(Matcher& matcher) {
  const std::optional<EpilogueStep> step = TakeHardSigmoid(matcher, matcher.TakeLinear());
  return step ? std::optional(Joined{step}) : std::nullopt;
}

constexpr std::optional<Joined> (*kPatterns[])(Matcher&) = {
    [](Matcher& matcher) { return MatchGated(matcher, 0); },
    [](Matcher& matcher) { return MatchGated(matcher, 1); },
    [](Matcher& matcher) { return MatchLeaky(matcher, 0); },
    [](Matcher& matcher) { return MatchLeaky(matcher, 1); },
    MatchHardSigmoid,
    MatchClip,
};

void Join(Pass& pass, const Matcher& matcher, const Joined& joined) {
  std::vector<NodePtr> nodes = matcher.taken();
  std::ranges::sort(nodes, {}, [&](const NodePtr& node) { return pass.graph().IdOf(*node); });
  pass.Replace(
      nodes.back(), [&pass, nodes, joined, source = matcher.at()](const Rewriter& rewriter) {
        const std::string& name = nodes.back()->name();
        const Value& x = rewriter.Map(source);
        const Value value = joined.step ? ApplyStepAsNode(pass.registry(), *joined.step, name, x)
                                        : pass.registry().Apply("Activation", name, {x},
                                                                {{"act_type", joined.act_type}});
        NodeSpec spec = value.node->spec();
        StandFor(spec, nodes);
        return Value{MakeNode(std::move(spec))};
      });
}

}  // namespace

void JoinActivations(Pass& pass) {
  std::unordered_set<NodePtr> taken;
  // From the end, so that the whole of a pattern is found before a part of it.
  const std::vector<NodePtr>& nodes = pass.graph().nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (taken.contains(*node) || !(IsUnaryPointwise(**node) || IsBinaryPointwise(**node))) continue;
    for (const auto match : kPatterns) {
      Matcher matcher(pass, *node);
      const std::optional<Joined> joined = match(matcher);
      if (!joined || matcher.taken().size() < 2 || !pass.IsFloat32(matcher.at())) continue;
      taken.insert(matcher.taken().begin(), matcher.taken().end());
      Join(pass, matcher, *joined);
      break;
    }
  }
}

}  // namespace octavo
