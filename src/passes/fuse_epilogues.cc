#include <cmath>
#include <unordered_set>

#include "operator/nn/activation.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/convolution.h"
#include "operator/nn/fully_connected.h"
#include "passes/pass.h"

namespace octavo {
namespace {

/// Real networks need three: an activation, an add and another activation.
constexpr size_t kMostSteps = 4;

/// A node that can carry an epilogue, and the nodes after it that it absorbs.
struct Fusion {
  std::vector<NodePtr> nodes;
  Epilogue epilogue;
  /// The addend and the slope, by slot.
  std::map<std::string, Value> operands;

  const Node& head() const { return *nodes.front(); }
};

bool IsLayer(const Node& node) {
  return node.Is("FullyConnected") ||
         (node.Is("Convolution") && !node.params<ConvolutionParams>().channels_last());
}

/// Whether the head's channels lie on axis 1, where PReLU has its slopes.
bool TakesSlopes(Pass& pass, const NodePtr& head) {
  if (head->Is("Convolution")) return true;
  if (head->Is("BatchNorm")) return head->params<BatchNormParams>().axis == 1;
  if (head->Is("FullyConnected")) {
    return head->params<FullyConnectedParams>().flatten || pass.RankOf({head}) == 2;
  }
  return pass.RankOf({head}) >= 2;
}

/// Adds the step that `next` stands for, if the fusion can take it.
bool AddStep(Pass& pass, Fusion& fusion, const NodePtr& next) {
  const Value last{fusion.nodes.back()};
  if (next->Is("elemwise_add")) {
    const Value& addend = next->inputs()[next->inputs()[0] == last ? 1 : 0];
    if (!IsLayer(fusion.head()) || HasStep(fusion.epilogue, StepKind::kAdd) ||
        addend.node->is_constant()) {
      return false;
    }
    fusion.operands["addend"] = addend;
    fusion.epilogue.push_back({StepKind::kAdd});
    return true;
  }
  std::optional<EpilogueStep> step = ActivationStep(*next);
  if (!step || next->inputs()[0] != last) return false;
  if (step->kind == StepKind::kPrelu) {
    const Tensor* slopes = FloatConstant(next->input("gamma"));
    if (slopes == nullptr) return false;
    if (slopes->size() == 1 && std::isfinite(slopes->values<float>()[0])) {
      step = {StepKind::kLeaky, slopes->values<float>()[0]};
    } else if (slopes->size() > 1 && !HasStep(fusion.epilogue, StepKind::kPrelu) &&
               TakesSlopes(pass, fusion.nodes.front())) {
      fusion.operands["slope"] = next->input("gamma");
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
  const Attributes attributes = {{"epilogue", FormatEpilogue(fusion.epilogue)}};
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
  Fusion fusion{.nodes = {head}};
  if (const auto text = head->attributes().find("epilogue"); text != head->attributes().end()) {
    fusion.epilogue = ParseEpilogue(text->second);
  }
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
    if (IsLayer(**node)) FuseFrom(pass, *node, absorbed);
  }
  for (const NodePtr& node : nodes) {
    if (absorbed.contains(node) || node->num_outputs() > 1) continue;
    if (IsAnyOf(*node, {"BatchNorm", "fused_add"}) ||
        (node->Is("elemwise_add") && pass.IsFloat32({node}))) {
      FuseFrom(pass, node, absorbed);
    }
  }
}

}  // namespace octavo
