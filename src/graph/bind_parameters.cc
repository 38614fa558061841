#include <algorithm>
#include <set>

#include "core/check.h"
#include "core/dtype.h"
#include "graph/infer.h"
#include "graph/passes.h"
#include "graph/rewrite.h"

namespace octavo {
namespace {

const Tensor* FindParameter(const TensorMap& params, const std::string& name) {
  for (const char* prefix : {"", "arg:", "aux:"}) {
    if (const auto found = params.find(prefix + name); found != params.end()) return &found->second;
  }
  return nullptr;
}

void RequireWeights(const Graph& graph, const TensorMap& params) {
  const auto as_weight = [](const Use& use) {
    const SlotKind kind = use.node->slots()[use.slot].kind;
    return kind == SlotKind::kParameter || kind == SlotKind::kAuxiliary;
  };
  for (const NodePtr& input : graph.inputs()) {
    const std::vector<Use>& uses = graph.UsesOf({input});
    const auto use = std::ranges::find_if(uses, as_weight);
    if (use == uses.end()) continue;
    std::set<std::string> bound;
    for (const NodePtr& node : graph.nodes()) bound.insert(node->name());
    std::vector<std::string> unused;
    for (const auto& [key, tensor] : params) {
      const bool prefixed = key.starts_with("arg:") || key.starts_with("aux:");
      if (std::string name = key.substr(prefixed ? 4 : 0); !bound.contains(name)) {
        unused.push_back(std::move(name));
      }
    }
    Fail(Describe(*use->node), ": the parameter ", Quote(input->name()), " has no value",
         Suggestion(input->name(), unused));
  }
}

}  // namespace

Graph BindParameters(const Graph& graph, const TensorMap& params) {
  Graph bound = Rewrite(
      MakeNamesUnique(graph), [&](const NodePtr& node, const Rewriter&) -> std::vector<Value> {
        if (!node->is_variable()) return {};
        if (const Tensor* value = FindParameter(params, node->name())) {
          return {MakeConstant(node->name(),
                               IsFloat(value->dtype()) ? value->As(DType::kFloat32) : *value)};
        }
        const DType declared = DeclaredInfo(*node).dtype.value_or(DType::kFloat32);
        if (!IsFloat(declared) || declared == DType::kFloat32) return {};
        Attributes attributes = node->attributes();
        attributes.erase("__dtype__");
        return {MakeVariable(node->name(), attributes)};
      });
  // With no parameters at all, the caller means to feed the weights.
  if (!params.empty()) RequireWeights(bound, params);
  Infer(bound);
  return bound;
}

}  // namespace octavo
