#include "evaluation/scored_outputs.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string_view>

#include "core/limits.h"
#include "graph/attributes.h"
#include "graph/operator.h"
#include "graph/passes.h"
#include "graph/quantize_graph_pass.h"

namespace octavo {
namespace {

/// Takes a quantized operator for its reference operator.
bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> names) {
  if (node.op() == nullptr) return false;
  const std::string& name =
      node.op()->reference_op.empty() ? node.op()->name : node.op()->reference_op;
  return std::ranges::find(names, name) != names.end();
}

bool Converts(const Node& node) {
  return node.Is("dequantize") || node.Is("quantize_v2") || node.Is("quantize") ||
         node.Is("requantize");
}

bool Rearranges(const Node& node) {
  return Converts(node) ||
         IsAnyOf(node, {"Reshape", "Flatten", "transpose", "SwapAxis", "squeeze", "expand_dims",
                        "reshape_like", "onnx_Reshape", "_copy", "BlockGrad", "Dropout", "Cast"});
}

bool Selects(const Node& node) {
  return IsAnyOf(node, {"slice", "slice_axis", "onnx_Slice", "SliceChannel", "_split_v2"});
}

bool Suppresses(const Node& node) { return IsAnyOf(node, {"_contrib_box_nms"}); }
bool DetectsBoxes(const Node& node) { return IsAnyOf(node, {"_contrib_MultiBoxDetection"}); }

std::optional<int> ClassAxis(const Node& node) {
  if (IsAnyOf(node, {"softmax", "log_softmax", "argmax", "onnx_ArgMax"})) {
    const auto axis =
        AttributeOr<std::optional<int64_t>>(node.attributes(), "axis", std::nullopt).value_or(-1);
    return static_cast<int>(std::clamp<int64_t>(axis, -kMaxRank, kMaxRank));
  }
  if (IsAnyOf(node, {"SoftmaxOutput"})) {
    if (AttributeOr(node.attributes(), "multi_output", false)) return 1;
    return AttributeOr(node.attributes(), "preserve_shape", false) ? -1
                                                                   : ScoredOutput::kAllButBatch;
  }
  if (IsAnyOf(node, {"SoftmaxActivation"})) {
    return AttributeOr<std::string>(node.attributes(), "mode", "") == "channel"
               ? 1
               : ScoredOutput::kAllButBatch;
  }
  return std::nullopt;
}

Value Skip(Value value, bool (*skipped)(const Node&)) {
  while (skipped(*value.node)) value = Value(value.node->inputs().front());
  return value;
}

/// What to score in place of `output`. Empty if it is to be scored itself.
std::vector<ScoredOutput> Unwrapped(const ScoredOutput& output, Unwrap unwrap) {
  if (unwrap == Unwrap::kNothing) return {};
  const Value selected =
      Skip(output.value, [](const Node& node) { return Rearranges(node) || Selects(node); });
  const std::vector<Value>& inputs = selected.node->inputs();
  if (const std::optional<int> axis = ClassAxis(*selected.node)) return {{inputs[0], axis}};
  if (output.class_axis) return {};
  if (Suppresses(*selected.node)) return {{inputs[0]}};
  if (DetectsBoxes(*selected.node)) return {{inputs[0]}, {inputs[1]}};

  const NodePtr concat = Skip(output.value, Rearranges).node;
  std::vector<ScoredOutput> parts;
  if (unwrap == Unwrap::kConcatParts && IsAnyOf(*concat, {"Concat"})) {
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
  for (const GraphOutput& output : graph.outputs()) pending.push_back({output.value});
  std::ranges::reverse(pending);
  std::set<Value> seen;
  while (!pending.empty()) {
    const ScoredOutput output = std::move(pending.back());
    pending.pop_back();
    const Value source = Skip(output.value, Converts);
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
  return Graph(NameOutputs(values), graph.inputs());
}

}  // namespace octavo
