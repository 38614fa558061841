// Exporters spread a mask over queries and heads, which attention does for itself at no cost.

#include <algorithm>
#include <ranges>

#include "operator/nn/attention.h"
#include "operator/tensor/elementwise.h"
#include "passes/pass.h"
#include "passes/tokens/shape_probe.h"

namespace octavo {
namespace {

bool HoldsOnly(const Value& value, bool (*test)(double)) {
  const Tensor* constant = ConstantOf(value);
  if (constant == nullptr || constant->size() != 1) return false;
  return test(constant->As(DType::kFloat64).values<double>()[0]);
}

bool IsNeverNegative(const Value& value) {
  const Node& node = *value.node;
  if (node.is_constant()) return HoldsOnly(value, [](double x) { return x >= 0; });
  if (node.Is("onnx_Range"))
    return IsNeverNegative(node.inputs()[0]) && IsNeverNegative(node.inputs()[2]);
  if (node.Is("broadcast_add")) return std::ranges::all_of(node.inputs(), IsNeverNegative);
  if (node.Is("_plus_scalar"))
    return node.params<ScalarParams>().scalar >= 0 && IsNeverNegative(node.inputs()[0]);
  return MovesCodes(node) && IsNeverNegative(node.inputs()[0]);
}

/// Such as `position >= 0`, with which Hugging Face's models say that every key may be seen.
bool IsAlwaysTrue(const Value& value) {
  const Node& node = *value.node;
  if (node.is_constant()) return HoldsOnly(value, [](double x) { return x != 0; });
  if (node.Is("broadcast_logical_and")) return std::ranges::all_of(node.inputs(), IsAlwaysTrue);
  if (node.Is("broadcast_greater_equal")) {
    return IsNeverNegative(node.inputs()[0]) &&
           HoldsOnly(node.inputs()[1], [](double x) { return x <= 0; });
  }
  if (node.Is("_greater_equal_scalar"))
    return IsNeverNegative(node.inputs()[0]) && node.params<ScalarParams>().scalar <= 0;
  return (node.Is("Cast") || MovesCodes(node)) && IsAlwaysTrue(node.inputs()[0]);
}

/// The input that gives the node's result once it is broadcast.
std::optional<Value> NarrowerInput(const NodePtr& node, const ShapeProbes& probes, Pass& pass) {
  if (IsAnyOf(*node, {"onnx_Expand", "broadcast_to", "broadcast_axis"})) return node->inputs()[0];
  if (node->Is("onnx_Slice") && !node->inputs()[0].node->is_constant() &&
      probes.SameShape({node}, node->inputs()[0])) {
    // It cuts the mask to the length of the keys, unless its bounds are fixed.
    const auto is_computed = [](const Value& bound) { return !bound.node->is_constant(); };
    if (std::ranges::any_of(node->inputs() | std::views::drop(1), is_computed))
      return node->inputs()[0];
  }
  for (int side = 0; side < 2 && node->Is("broadcast_logical_and"); ++side) {
    const Value& other = node->inputs()[1 - side];
    if (IsAlwaysTrue(node->inputs()[side]) && pass.InfoOf(other).dtype == DType::kBool)
      return other;
  }
  return std::nullopt;
}

}  // namespace

void NarrowMasks(Pass& pass) {
  const Graph& graph = pass.graph();
  const ShapeProbes probes(graph);
  // By node id: whether its readers would take anything that broadcasts to its result.
  std::vector<bool> is_loose(graph.nodes().size());
  std::vector<bool> is_dropped(graph.nodes().size());
  const auto takes_any = [&](const Use& use) {
    const Node& reader = *use.node;
    if (reader.Is("attention")) return use.slot >= kFirstScoreTerm;
    const int id = graph.IdOf(reader);
    return is_loose[id] && (is_dropped[id] || IsUnaryPointwise(reader) || Broadcasts(reader) ||
                            reader.Is("_npi_where"));
  };
  for (size_t id = graph.nodes().size(); id-- > 0;) {
    const NodePtr& node = graph.nodes()[id];
    if (node->op() == nullptr || node->num_outputs() != 1 || graph.IsOutput({node})) continue;
    is_loose[id] = std::ranges::all_of(graph.UsesOf({node}), takes_any);
    const std::optional<Value> narrower =
        is_loose[id] ? NarrowerInput(node, probes, pass) : std::nullopt;
    if (!narrower) continue;
    is_dropped[id] = true;
    pass.Replace(node, [narrower](const Rewriter& rewriter) { return rewriter.Map(*narrower); });
  }
}

}  // namespace octavo
