#include "evaluation/before_selection.h"

#include <algorithm>
#include <map>

#include "core/dtype.h"
#include "core/shape.h"
#include "graph/control_flow.h"
#include "graph/infer.h"
#include "graph/properties.h"

namespace octavo {
namespace {

/// What a node depends on, itself included.
struct Lineage {
  bool layer = false;
  /// Indices that were found among a layer's results.
  bool indices = false;
  /// As many of those as the data gave, or the top few that no later layer reads.
  bool selection = false;
};

std::vector<Lineage> FindLineages(const Graph& graph, const GraphFacts& facts) {
  const bool is_static = !HasDynamicNodes(graph);
  std::vector<Lineage> lineages;
  for (const NodePtr& node : graph.nodes()) {
    Lineage own{.layer = node->op() != nullptr && node->op()->multiplies};
    for (const Value& input : node->inputs()) {
      const Lineage& above = lineages[graph.IdOf(*input.node)];
      own = {own.layer || above.layer, own.indices || above.indices,
             own.selection || above.selection};
    }
    if (own.layer && ControlOf(*node) == Control::kNone) {
      const bool ranks = node->num_outputs() == 2 && facts[{node, 1}].dtype == DType::kInt64;
      own.indices |= ranks || IsDynamic(*node);
      own.selection |= IsDynamic(*node) || (is_static && ranks);
      if (is_static && node->op()->multiplies) own = {.layer = true};
    }
    lineages.push_back(own);
  }
  return lineages;
}

}  // namespace

std::vector<Value> OutputsBeforeSelection(const Graph& graph) {
  std::vector<Value> kept;
  for (const GraphOutput& output : graph.outputs()) kept.push_back(output.value);
  const auto may_rank = [](const NodePtr& node) { return node->num_outputs() == 2; };
  if (!HasDynamicNodes(graph) && std::ranges::none_of(graph.nodes(), may_rank)) return kept;
  const GraphFacts facts = Infer(graph);
  const std::vector<Lineage> lineages = FindLineages(graph, facts);
  const auto lineage_of = [&](const Value& value) { return lineages[graph.IdOf(*value.node)]; };
  const auto selected = std::ranges::stable_partition(
      kept, [&](const Value& value) { return !lineage_of(value).selection; });

  const Scopes scopes = FindScopes(graph);
  // By name, which gives a float model and its INT8 form the same order.
  std::map<std::string, Value> sources;
  for (const NodePtr& node : PostOrder(selected)) {
    for (size_t slot = 0; slot < node->inputs().size() && lineage_of({node}).indices; ++slot) {
      Value source = node->inputs()[slot];
      const DType dtype = *facts[source].dtype;
      if (node->slots()[slot].kind != SlotKind::kData || !(IsFloat(dtype) || Is8Bit(dtype)))
        continue;
      for (Movement movement; (movement = MovementOf(*source.node)) != Movement::kNone &&
                              movement <= Movement::kSelect && !lineage_of(source).indices;) {
        source = Value(source.node->inputs().front());
      }
      const bool always_runs = scopes.scope_of[graph.IdOf(*source.node)] == 0;
      if (lineage_of(source).layer && !lineage_of(source).indices && always_runs &&
          !IsDynamic(*source.node)) {
        sources.emplace(NameOf(source), source);
      }
    }
  }
  if (sources.empty()) return kept;
  kept.erase(selected.begin(), selected.end());
  for (const auto& [name, source] : sources) kept.push_back(source);
  return kept;
}

bool ShapeDependsOnData(const Graph& graph, const Value& value, const ShapeMap& input_shapes) {
  const GraphFacts facts = Infer(graph, WithShapes(input_shapes), Evaluate::kAllConstants);
  return !facts[value].shape || !IsKnown(*facts[value].shape);
}

}  // namespace octavo
