#include <cmath>
#include <unordered_set>

#include "operator/nn/batch_norm.h"
#include "passes/linear_map.h"
#include "passes/pass.h"

namespace octavo {
namespace {

/// Real networks need five: an activation with a learnt gain and offset, an add and an activation.
constexpr size_t kMostSteps = 6;

/// A node that can carry an epilogue, and the nodes after it that it absorbs.
struct Fusion {
  std::vector<NodePtr> nodes;
  Epilogue epilogue;
  /// The addend and the slope, by slot.
  std::map<std::string, Value> operands;

  const Node& head() const { return *nodes.front(); }
};

bool TakesSteps(const Node& node) {
  return node.op() != nullptr && node.op()->epilogue && node.op()->reference_op.empty() &&
         node.num_outputs() == 1;
}

/// Whether the head can, and its channels lie on axis 1, where PReLU has its slopes.
bool TakesSlopes(Pass& pass, const NodePtr& head) {
  if (TakesSteps(*head) && !EpilogueOf(*head).takes_slope) return false;
  if (const std::optional<LinearForm> form = LinearFormOf(*head)) {
    return form->out_axis == 1 || pass.RankOf({head}) == 2;
  }
  if (head->Is("BatchNorm")) return head->params<BatchNormParams>().axis == 1;
  return pass.RankOf({head}) >= 2;
}

/// A gain or offset that folding had to leave, since it lies between an activation and padding.
std::optional<EpilogueStep> LinearStep(Pass& pass, const Fusion& fusion, const NodePtr& next) {
  const std::optional<LinearForm> form = LinearFormOf(fusion.head());
  if (!form || !form->window || fusion.epilogue.empty()) return std::nullopt;
  const std::optional<LinearMap> map = LinearMapOf(pass, next);
  if (!map || !map->is_uniform()) return std::nullopt;
  return EpilogueStep{StepKind::kLinear, static_cast<float>((*map)[0].scale),
                      static_cast<float>((*map)[0].shift)};
}

/// Adds the step that `next` stands for, if the fusion can take it.
bool AddStep(Pass& pass, Fusion& fusion, const NodePtr& next) {
  const Value last{fusion.nodes.back()};
  if (next->Is("elemwise_add")) {
    const Value& addend = next->inputs()[next->inputs()[0] == last ? 1 : 0];
    if (!EpilogueOf(fusion.head()).takes_addend || HasStep(fusion.epilogue, StepKind::kAdd) ||
        addend.node->is_constant()) {
      return false;
    }
    fusion.operands["addend"] = addend;
    fusion.epilogue.push_back({StepKind::kAdd});
    return true;
  }
  if (const std::optional<EpilogueStep> linear = LinearStep(pass, fusion, next)) {
    fusion.epilogue.push_back(*linear);
    return true;
  }
  std::optional<EpilogueStep> step = ActivationStep(*next);
  if (!step || next->inputs()[0] != last) return false;
  if (step->kind == StepKind::kPrelu) {
    const Tensor* slopes = FloatConstant(next->inputs()[1]);
    if (slopes == nullptr) return false;
    if (slopes->size() == 1 && std::isfinite(slopes->values<float>()[0])) {
      step = {StepKind::kLeaky, slopes->values<float>()[0]};
    } else if (slopes->size() > 1 && !HasStep(fusion.epilogue, StepKind::kPrelu) &&
               TakesSlopes(pass, fusion.nodes.front())) {
      fusion.operands["slope"] = next->inputs()[1];
    } else {
      return false;
    }
  }
  fusion.epilogue.push_back(*step);
  return true;
}

Value Build(const Registry& registry, const Fusion& fusion, const Rewriter& rewriter) {
  std::map<std::string, Value> operands;
  for (const auto& [slot, value] : fusion.operands) operands[slot] = rewriter.Map(value);
  const Attributes attributes = {{EpilogueForm::kKey, FormatEpilogue(fusion.epilogue)}};
  NodeSpec spec;
  if (fusion.head().Is("elemwise_add")) {
    spec = rewriter.MappedSpec(fusion.head());
    spec.op = &registry.Get("fused_add");
    spec.attributes = attributes;
    if (operands.contains("slope")) spec.inputs.push_back(operands["slope"]);
  } else {
    spec = Respecify(fusion.head(), rewriter, attributes, operands);
  }
  spec.origins.clear();
  for (const NodePtr& node : fusion.nodes) {
    for (Origin origin : node->origins()) {
      if (node != fusion.nodes.front()) origin.output.clear();
      spec.origins.push_back(std::move(origin));
    }
    spec.origins.back().output = node->output_name(0);
  }
  spec.output_names = {fusion.nodes.back()->output_name(0)};
  return {MakeNode(std::move(spec))};
}

void FuseFrom(Pass& pass, const NodePtr& head, std::unordered_set<NodePtr>& absorbed) {
  Fusion fusion{.nodes = {head}, .epilogue = EpilogueOf(*head).steps};
  while (fusion.epilogue.size() < kMostSteps) {
    const NodePtr next = pass.graph().SoleConsumer({fusion.nodes.back()});
    if (!next || absorbed.contains(next) || !AddStep(pass, fusion, next)) break;
    fusion.nodes.push_back(next);
    absorbed.insert(next);
  }
  if (fusion.nodes.size() == 1) return;
  pass.Replace(fusion.nodes.back(), [&pass, fusion](const Rewriter& rewriter) {
    return Build(pass.registry(), fusion, rewriter);
  });
}

}  // namespace

void FuseEpilogues(Pass& pass) {
  std::unordered_set<NodePtr> absorbed;
  const std::vector<NodePtr>& nodes = pass.graph().nodes();
  // From the end, so that of two layers that feed one add, the later takes it.
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (TakesSteps(**node) && FloatLayerForm(**node)) FuseFrom(pass, *node, absorbed);
  }
  for (const NodePtr& node : nodes) {
    if (absorbed.contains(node) || LinearFormOf(*node)) continue;
    if (TakesSteps(*node) || (node->Is("elemwise_add") && pass.IsFloat32({node}))) {
      FuseFrom(pass, node, absorbed);
    }
  }
}

}  // namespace octavo
