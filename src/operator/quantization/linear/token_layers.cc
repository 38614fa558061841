// Layers that read and write float32, and keep their weights as int8.

#include "operator/quantization/linear/token_layers.h"

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/registry.h"
#include "kernels/float/pointwise.h"
#include "kernels/tokens/token_linear.h"
#include "operator/nn/convolution.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/fully_connected.h"
#include "operator/nn/row_forms.h"
#include "operator/parameters.h"
#include "operator/quantization/encodings.h"
#include "operator/quantization/families.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/indexing.h"

namespace octavo {
namespace {

/// Smaller tables save next to nothing, and hold what every token shares, such as its segment.
constexpr int64_t kSmallestTableSide = 17;

/// Requires an int8 matrix in the slot "weight", with a range for each row.
void InferWeightTypes(InferContext& context) {
  const int weight = context.node().SlotIndex("weight");
  context.ExpectType(weight, DType::kInt8);
  context.ExpectShape(weight, {kUnknownDim, kUnknownDim});
  for (const char* end : {"min_weight", "max_weight"}) {
    context.ExpectType(end, DType::kFloat32);
    context.ExpectShape(end, {context.shape(weight)[0]});
  }
  context.SetType(0, DType::kFloat32);
}

std::vector<float> RowLimits(const Tensor& lows, const Tensor& highs) {
  std::vector<float> limits(lows.size());
  std::ranges::transform(lows.values<float>(), highs.values<float>(), limits.begin(),
                         [](float low, float high) { return std::max(-low, high); });
  return limits;
}

/// nullopt unless the weights and their ranges are constants.
std::optional<std::vector<float>> RowScales(const NodeFacts& facts) {
  const Tensor* lows = facts.constant("min_weight");
  const Tensor* highs = facts.constant("max_weight");
  if (facts.constant("weight") == nullptr || lows == nullptr || highs == nullptr)
    return std::nullopt;
  std::vector<float> scales = RowLimits(*lows, *highs);
  for (float& scale : scales) scale = WeightScale(scale);
  return scales;
}

std::vector<float> RequireRowScales(const NodeFacts& facts) {
  std::optional<std::vector<float>> scales = RowScales(facts);
  OCTAVO_REQUIRE(scales && (!facts.Has("bias") || facts.constant("bias")),
                 "the weights, their ranges and the bias must be constants");
  return std::move(*scales);
}

void InferTokenDenseTypes(InferContext& context) {
  for (int slot = 0; slot < context.num_inputs(); ++slot) {
    if (slot != context.node().SlotIndex("weight")) context.ExpectType(slot, DType::kFloat32);
  }
  InferWeightTypes(context);
  OCTAVO_REQUIRE(context.shape("weight")[1] <= kernels::kMostTokenChannels,
                 "a token may have at most ", kernels::kMostTokenChannels,
                 " channels, but the weights have the shape ", context.shape("weight"));
}

std::vector<KernelCandidate> PrepareTokenDense(const PrepareContext& context) {
  kernels::LinearWeights weights = {.scales = RequireRowScales(context)};
  weights.weights = *context.constant("weight");
  if (context.Has("bias")) weights.bias = *context.constant("bias");
  const int64_t inputs = weights.inputs();
  const int64_t outputs = weights.outputs();
  const int64_t rows = NumElements(context.output_shape()) / outputs;
  const kernels::RowKernels& loops = kernels::BestRowKernels();
  const auto layer =
      std::make_shared<const kernels::TokenLinear>(weights, loops, context.weights());
  const auto run = [=, &loops, epilogue = EpilogueOf(context.node())](const KernelArgs& args) {
    const kernels::CodeRows codes = {args.scratch, inputs};
    ParallelFor(rows, GrainFor(inputs), [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row)
        loops.quantize(args.in<float>(0) + row * inputs, inputs, {}, codes[row]);
    });
    layer->Run({.rows = rows, .codes = codes, .output = {args.out<float>(), outputs}});
    if (epilogue.steps.empty()) return;
    const auto operand = [&](int slot) { return slot < 0 ? nullptr : args.in<float>(slot); };
    RunPointwise({.input = args.out<float>(),
                  .output = args.out<float>(),
                  .outer = rows,
                  .channels = outputs,
                  .steps = epilogue.steps,
                  .addend = operand(epilogue.addend),
                  .slope = operand(epilogue.slope)});
  };
  return {FunctionCandidate(layer->name(), run, rows * kernels::CodeRow::Bytes(inputs))};
}

std::optional<RowForm> TokenDenseRows(const NodeFacts& facts) {
  std::optional<std::vector<float>> scales = RowScales(facts);
  return scales ? DenseRows(facts, {*facts.constant("weight"), std::move(*scales)}) : std::nullopt;
}

void InferTable(InferContext& context) {
  OCTAVO_REQUIRE(NormalizeAxis(context.params<TakeParams>().axis, 2) == 0, "axis must be 0");
  Shape shape = context.shape("indices");
  shape.push_back(context.shape("weight")[1]);
  context.SetShape(0, std::move(shape));
}

std::vector<KernelCandidate> PrepareTable(const PrepareContext& context) {
  const auto table = std::get<kernels::RowLookup>(
      LookupRows(context, RequireRowScales(context))->steps[0].operation);
  const int64_t width = table.table.shape()[1];
  const auto run = [=, count = NumElements(context.shape("indices"))](const KernelArgs& args) {
    ParallelFor(count, GrainFor(width), [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin; i < end; ++i)
        kernels::LookUpRow(table, args.in<int64_t>(1)[i], args.out<float>() + i * width);
    });
  };
  return {ConvertingCandidate("highway:int8_table", context,
                              {.inputs = {DType::kInt8, DType::kInt64}}, run)};
}

QuantizeRule TableRule(const RuleContext& context) {
  QuantizeRule rule = MoveDataRule(context);
  const Tensor* table = ConstantOf(context.node().inputs()[0]);
  if (table != nullptr && table->rank() == 2 &&
      std::ranges::min(table->shape()) >= kSmallestTableSide &&
      NormalizeAxis(context.params<TakeParams>().axis, 2) == 0 &&
      std::ranges::all_of(table->values<float>(), [](float x) { return std::isfinite(x); })) {
    rule.per_token = std::make_shared<QuantizeRule>(
        QuantizeRule{.target = "quantized_take",
                     .attributes = context.node().attributes(),
                     .roles = {InputRole::kWeight, InputRole::kUnchanged},
                     .keeps_floats = true});
    rule.reads_tokens = true;
  }
  return rule;
}

}  // namespace

QuantizeRule WithTokenRule(QuantizeRule rule, const RuleContext& context) {
  const Tensor* weights = ConstantOf(context.node().input("weight"));
  if (!rule.reason.empty() || weights == nullptr || weights->dtype() != DType::kFloat32 ||
      weights->shape()[1] > kernels::kMostTokenChannels ||
      (context.Has("bias") && !context.constant("bias"))) {
    return rule;
  }
  QuantizeRule own = {.target = "quantized_token_fully_connected",
                      .attributes = context.node().attributes(),
                      .roles = std::vector(context.num_inputs(), InputRole::kUnchanged),
                      .pairing = {weights->shape()[1]},
                      .compute_bound = true,
                      .keeps_floats = true};
  own.roles[context.node().SlotIndex("weight")] = InputRole::kWeight;
  rule.per_token = std::make_shared<QuantizeRule>(std::move(own));
  const std::optional<Shape>& data = context.input(0).shape;
  // The pixels of a map, as in ConvNeXt, are faster with one range that the layer before rounds to.
  rule.reads_tokens =
      !context.params<FullyConnectedParams>().flatten && (!data || Rank(*data) == 3);
  return rule;
}

QuantizedWeights StoredRows(const Node& node) {
  const Tensor* codes = ConstantOf(node.input("weight"));
  const Tensor* lows = ConstantOf(node.input("min_weight"));
  const Tensor* highs = ConstantOf(node.input("max_weight"));
  OCTAVO_REQUIRE(codes && lows && highs, Describe(node),
                 ": the weights and their ranges must be constants");
  return {*codes, RowLimits(*lows, *highs)};
}

void RegisterTokenLayers(Registry& registry) {
  const Operator& dense = registry.Get("FullyConnected");
  registry.Add({.name = "quantized_token_fully_connected",
                .doc = "FullyConnected with int8 weights, which rounds each row of its float32 "
                       "data to uint8 at that row's own extremes.\n\n"
                       "The weights have a range for each output. The bias, the addend and the "
                       "output are float32.",
                .parameters = dense.parameters,
                .inputs = WithRangeSlots(LayerSlots(), {"weight"}),
                .has_input = dense.has_input,
                .infer_type = InferTokenDenseTypes,
                .infer = dense.infer,
                .prepare = PrepareTokenDense,
                .multiplies = dense.multiplies,
                .reference_op = "FullyConnected",
                .axes = dense.axes,
                .linear = dense.linear,
                .rows = TokenDenseRows,
                .epilogue = dense.epilogue});
  const Operator& take = registry.Get("take");
  registry.Add(
      {.name = "quantized_take",
       .doc = "The float32 row of an int8 table at each index. The table has a range for each row.",
       .parameters = take.parameters,
       .inputs = WithRangeSlots({{"weight", SlotKind::kParameter}, {"indices"}}, {"weight"}),
       .infer_type = InferWeightTypes,
       .infer = InferTable,
       .prepare = PrepareTable,
       .reference_op = "take",
       .axes =
           [axes = take.axes](const NodeFacts& facts) {
             // A factor cannot be folded into codes.
             std::vector<AxisLink> links = axes(facts);
             for (AxisLink& link : links) link.passes_scale = false;
             return links;
           },
       .rows =
           [](const NodeFacts& facts) {
             std::optional<std::vector<float>> scales = RowScales(facts);
             return scales ? LookupRows(facts, std::move(*scales)) : std::nullopt;
           }});
  registry.SetQuantizeRule("take", TableRule);
}

}  // namespace octavo
