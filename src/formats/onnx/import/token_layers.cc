#include "formats/onnx/token_layers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/weights.h"
#include "kernels/tokens/row_operation.h"
#include "passes/pass.h"
#include "passes/tokens/token_rounding.h"

namespace octavo::onnx_io {
namespace {

/// What a value holds if `rows` holds the probe. nullopt if it needs anything else, or lies far
/// off.
std::optional<Tensor> ValueGiven(const Value& value, const Value& rows, const Tensor& probe,
                                 int depth = 0) {
  constexpr int kDeepest = 14;
  if (value == rows) return probe;
  if (value.node->is_constant()) return *ConstantOf(value);
  if (value.node->is_variable() || value.node->inputs().size() > 2 || depth > kDeepest)
    return std::nullopt;
  std::vector<Tensor> inputs;
  for (const Value& input : value.node->inputs()) {
    const std::optional<Tensor> held = ValueGiven(input, rows, probe, depth + 1);
    if (!held) return std::nullopt;
    inputs.push_back(*held);
  }
  try {
    return EvaluateNode(*value.node, inputs)[value.index];
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The rows that were rounded, if that was done as RoundTokens does it.
std::optional<Value> UnroundedRows(const RoundedTokens& tokens, const Registry& registry) {
  Value rows = tokens.codes;
  for (const char* op : {"clip", "broadcast_add", "round_half_even", "broadcast_div"}) {
    if (!rows.node->Is(op)) return std::nullopt;
    rows = Value(rows.node->inputs()[0]);
  }
  const Tensor probe({1, 3, 3},
                     std::vector{-3.1F, 0.7F, 9.2F, 2e4F, 5e3F, 1.3F, -0.02F, -0.5F, -0.11F});
  const RoundedTokens own = RoundTokens(registry, "probe", rows);
  const auto agrees = [&](Value RoundedTokens::* part) {
    const std::optional<Tensor> given = ValueGiven(tokens.*part, rows, probe);
    const Tensor wanted = ValueGiven(own.*part, rows, probe).value();
    return given && given->dtype() == DType::kFloat32 && given->shape() == wanted.shape() &&
           std::ranges::equal(given->values<float>(), wanted.values<float>());
  };
  const bool fits = agrees(&RoundedTokens::codes) && agrees(&RoundedTokens::scale) &&
                    agrees(&RoundedTokens::zero_point);
  return fits ? std::optional(rows) : std::nullopt;
}

bool AreScales(const Tensor* scales, const Shape& shape) {
  return scales != nullptr && scales->shape() == shape &&
         std::ranges::all_of(scales->values<float>(),
                             [](float scale) { return scale > 0 && std::isnormal(scale * 127); });
}

/// Ends the inputs with the ranges of the weights.
Value MakeTokenLayer(NodeSpec spec, const Tensor& scales) {
  for (const float code : {-127.0F, 127.0F}) {
    Tensor ends = scales.Reshaped({scales.size()}).Clone();
    for (float& end : ends.values<float>()) end *= code;
    spec.inputs.push_back(
        MakeConstant(spec.name + (code < 0 ? "_min_weight" : "_max_weight"), ends));
  }
  return {MakeNode(std::move(spec))};
}

/// Adds the one reader of the last node, if that applies `op` to it as its first input.
const Node* Follow(const Graph& graph, std::vector<NodePtr>& nodes, const char* op) {
  const NodePtr next = graph.SoleConsumer({nodes.back()});
  if (next == nullptr || !next->Is(op) || next->inputs()[0].node != nodes.back()) return nullptr;
  return nodes.emplace_back(next).get();
}

bool IsZero(const Value& value) {
  const Tensor* constant = ConstantOf(value);
  return constant != nullptr && constant->size() == 1 &&
         constant->As(DType::kInt32).values<int32_t>()[0] == 0;
}

bool AreTotals(const Tensor* totals, const Tensor& weights) {
  if (totals == nullptr || totals->shape() != Shape{weights.shape()[0]}) return false;
  const int8_t* row = weights.values<int8_t>().data();
  return std::ranges::all_of(totals->values<float>(), [&](float total) {
    const int8_t* begin = std::exchange(row, row + weights.shape()[1]);
    return static_cast<float>(std::reduce(begin, row, 0)) == total;
  });
}

void RestoreLayer(Pass& pass, const NodePtr& product) {
  const Tensor* matrix = ConstantOf(product->inputs()[1]);
  const Node& cast = *product->inputs()[0].node;
  if (matrix == nullptr || matrix->dtype() != DType::kInt8 || matrix->rank() != 2 ||
      matrix->size() == 0 || matrix->shape()[0] > kernels::kMostTokenChannels || !cast.Is("Cast") ||
      pass.InfoOf(product->inputs()[0]).dtype != DType::kUInt8 || !IsZero(product->inputs()[2]) ||
      !IsZero(product->inputs()[3])) {
    return;
  }
  std::vector<NodePtr> nodes = {product};
  for (const char* op : {"Cast", "broadcast_sub", "broadcast_mul", "broadcast_mul"}) {
    if (Follow(pass.graph(), nodes, op) == nullptr) return;
  }
  const Node& offsets = *nodes[2]->inputs()[1].node;
  const Tensor* scales = FloatConstant(nodes[4]->inputs()[1]);
  const Tensor weights = WeightView{.inputs_first = true}.ToFilters(*matrix);
  const Shape outputs = {weights.shape()[0]};
  if (!offsets.Is("broadcast_mul") || !AreScales(scales, outputs) ||
      !AreTotals(FloatConstant(offsets.inputs()[1]), weights))
    return;
  const std::optional<Value> rows = UnroundedRows(
      {cast.inputs()[0], nodes[3]->inputs()[1], offsets.inputs()[0]}, pass.registry());
  if (!rows) return;

  NodeSpec spec = {.op = &pass.registry().Get("quantized_token_fully_connected"),
                   .name = product->name(),
                   .inputs = {*rows, MakeConstant(NameOf(product->inputs()[1]), weights)}};
  if (const Node* sum = Follow(pass.graph(), nodes, "broadcast_add")) {
    const Tensor* bias = FloatConstant(sum->inputs()[1]);
    bias != nullptr && bias->shape() == outputs ? spec.inputs.push_back(sum->inputs()[1])
                                                : nodes.pop_back();
  }
  spec.attributes = {{"num_hidden", FormatAttribute(outputs[0])},
                     {"flatten", "False"},
                     {"no_bias", FormatAttribute(spec.inputs.size() == 2)}};
  StandFor(spec, nodes);
  pass.Replace(nodes.back(), [=](const Rewriter& rewriter) mutable {
    spec.inputs[0] = rewriter.Map(*rows);
    return MakeTokenLayer(spec, *scales);
  });
}

void RestoreTable(Pass& pass, const NodePtr& take) {
  const Tensor* table = ConstantOf(take->inputs()[0]);
  if (table == nullptr || table->dtype() != DType::kInt8 || table->rank() != 2 ||
      AttributeOr<int64_t>(take->attributes(), "axis", 0) != 0)
    return;
  std::vector<NodePtr> nodes = {take};
  if (Follow(pass.graph(), nodes, "Cast") == nullptr ||
      Follow(pass.graph(), nodes, "broadcast_mul") == nullptr)
    return;
  const Node& other = *nodes.back()->inputs()[1].node;
  if (!other.Is("take") || other.attributes() != take->attributes() ||
      other.inputs()[1] != take->inputs()[1])
    return;
  const Tensor* scales = FloatConstant(other.inputs()[0]);
  if (!AreScales(scales, {table->shape()[0], 1})) return;
  pass.Replace(nodes.back(), [=, &pass](const Rewriter& rewriter) {
    NodeSpec spec = rewriter.MappedSpec(*take);
    spec.op = &pass.registry().Get("quantized_take");
    StandFor(spec, nodes);
    return MakeTokenLayer(std::move(spec), *scales);
  });
}

}  // namespace

Graph RestoreTokenLayers(const Graph& graph, const Registry& registry) {
  Pass pass(graph, registry);
  for (const NodePtr& node : graph.nodes()) {
    if (node->Is("onnx_MatMulInteger")) RestoreLayer(pass, node);
    if (node->Is("take")) RestoreTable(pass, node);
  }
  return pass.Finish("restore token layers");
}

}  // namespace octavo::onnx_io
