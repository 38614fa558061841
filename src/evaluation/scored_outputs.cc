#include "evaluation/scored_outputs.h"

#include <algorithm>
#include <set>

#include "evaluation/before_selection.h"
#include "graph/passes.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"

namespace octavo {
namespace {

/// Goes back through nodes that do no more to their input 0 than `most`.
Value Skip(Value value, Movement most) {
  for (Movement movement;
       (movement = MovementOf(*value.node)) != Movement::kNone && movement <= most;) {
    value = Value(value.node->inputs().front());
  }
  return value;
}

/// What to score in place of `output`. Empty if it is to be scored itself.
std::vector<ScoredOutput> Unwrapped(const ScoredOutput& output, Unwrap unwrap) {
  if (unwrap == Unwrap::kNothing) return {};
  const NodePtr selected = Skip(output.value, Movement::kSelect).node;
  const std::optional<Head> head = HeadOf(*selected);
  std::vector<ScoredOutput> parts;
  if (head && (head->class_axis || !output.class_axis)) {
    for (const int slot : head->scored)
      parts.push_back({selected->inputs()[slot], head->class_axis});
  }
  if (head || output.class_axis) return parts;

  const NodePtr concat = Skip(output.value, Movement::kRearrange).node;
  if (unwrap == Unwrap::kConcatParts && MovementOf(*concat) == Movement::kConcat) {
    for (size_t slot = 0; slot < concat->inputs().size(); ++slot) {
      if (concat->slots()[slot].kind == SlotKind::kRange) continue;
      parts.push_back({.value = concat->inputs()[slot], .is_concat_part = true});
    }
  }
  return parts;
}

}  // namespace

std::vector<ScoredOutput> FindScoredOutputs(const Graph& graph, Unwrap unwrap) {
  std::vector<ScoredOutput> scored;
  std::vector<ScoredOutput> pending;
  if (unwrap == Unwrap::kNothing) {
    for (const GraphOutput& output : graph.outputs()) pending.push_back({output.value});
  } else {
    for (const Value& value : OutputsBeforeSelection(graph)) pending.push_back({value});
  }
  std::ranges::reverse(pending);
  std::set<Value> seen;
  while (!pending.empty()) {
    const ScoredOutput output = std::move(pending.back());
    pending.pop_back();
    const Value source = Skip(output.value, Movement::kConvert);
    if (output.is_concat_part && source.node->is_constant()) continue;
    if (!seen.insert(source).second) continue;
    const std::vector<ScoredOutput> inner = Unwrapped(output, unwrap);
    if (inner.empty()) scored.push_back(output);
    pending.insert(pending.end(), inner.rbegin(), inner.rend());
  }
  return scored.empty() ? FindScoredOutputs(graph, Unwrap::kNothing) : scored;
}

Graph ScoredGraph(const Graph& graph, const std::vector<ScoredOutput>& outputs,
                  const Registry& registry) {
  std::vector<Value> values;
  for (const ScoredOutput& output : outputs) {
    const std::optional<QuantizedValue> codes = FindRange(output.value);
    values.push_back(codes ? registry.Apply("dequantize", NameOf(output.value) + "_scored",
                                            {codes->data, codes->min, codes->max})
                           : output.value);
  }
  std::vector<GraphOutput> named = NameOutputs(values);
  for (const GraphOutput& output : graph.outputs())
    named.push_back({output.name + "_whole", output.value});
  return Graph(std::move(named), graph.inputs());
}

}  // namespace octavo
