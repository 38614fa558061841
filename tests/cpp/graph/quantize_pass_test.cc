#include <algorithm>

#include "core/weights.h"
#include "octavo/files.h"
#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/simulate.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

const Shape kInput = {4, 4, 12, 12};

Symbol Conv(const Symbol& x, const std::string& name) {
  return Convolution(x, {.kernel = {3, 3}, .num_filter = 8, .pad = {1, 1}, .name = name});
}

Model Chain() {
  Symbol x =
      Activation(BatchNorm(Conv(Variable("data"), "conv0"), {.name = "bn0"}), {.name = "relu0"});
  x = Pooling(x, {.kernel = {3, 3}, .stride = {2, 2}, .convention = kFull, .name = "pool0"});
  x = Flatten(Dropout(Conv(x, "conv1"), {"drop0"}), {"flatten0"});
  return RandomModel(FullyConnected(x, {.num_hidden = 6, .name = "fc0"}), {{"data", kInput}});
}

Model Quantize(const Model& model, QuantizeOptions options = {}) {
  if (options.calib_mode == CalibMode::kAuto) options.calib_mode = CalibMode::kNaive;
  options.threads = 1;
  return QuantizeModel(model, RandomFloats(kInput, 5), options);
}

double Sqnr(const Model& int8, const Model& reference, float input_scale = 1) {
  const Tensor input = RandomFloats(kInput, 5, -input_scale, input_scale);
  return SqnrDb(Session(int8, {.threads = 1}).Run(input)[0],
                Session(reference, {.threads = 1}).Run(input)[0]);
}

int64_t Count(const Model& model, const std::string& op) {
  return std::ranges::count(OperatorsOf(model), op);
}

TEST(QuantizePass, NeighboursPassCodesAndTheLastLayerWritesFloat) {
  for (const QuantizedDType dtype : {QuantizedDType::kAuto, QuantizedDType::kInt8}) {
    const Model int8 = Quantize(Chain(), {.quantized_dtype = dtype});
    EXPECT_EQ(Count(int8, "quantize_v2"), 1);
    EXPECT_EQ(Count(int8, "dequantize"), 0);
    EXPECT_EQ(NodeFor(int8, "relu0").op, "quantized_conv");
    EXPECT_EQ(NodeFor(int8, "pool0").op, "quantized_pooling");
    EXPECT_EQ(NodeFor(int8, "pool0").outputs[0].dtype,
              dtype == QuantizedDType::kInt8 ? DType::kInt8 : DType::kUInt8);
    EXPECT_EQ(int8.outputs()[0].name, "fc0_output");
    EXPECT_EQ(int8.outputs()[0].dtype, DType::kFloat32);
    EXPECT_GT(Sqnr(int8, Chain()), 31);
  }
}

TEST(QuantizePass, WeightsAreInt8PerChannelUnderThePairRule) {
  const TensorMap params = Quantize(Chain()).params();
  EXPECT_FALSE(params.contains("conv1_weight"));
  EXPECT_EQ(params.at("conv1_weight_quantize_max").shape(), Shape{8});
  EXPECT_TRUE(ObeysPairRule(params.at("conv1_weight_quantize"), {8}));
  const TensorMap full = Quantize(Chain(), {.target = Target::kVnni}).params();
  EXPECT_FALSE(ObeysPairRule(full.at("conv1_weight_quantize"), {8}));
}

TEST(QuantizePass, AnExcludedNodeRunsInFloatUnderAnyOfItsNames) {
  for (const char* name : {"conv0", "bn0", "relu0", "?elu*"}) {
    const Model int8 = Quantize(Chain(), {.excluded_sym_names = {name}});
    EXPECT_EQ(NodeFor(int8, "conv0").op, "Convolution") << name;
    EXPECT_EQ(NodeFor(int8, "conv1").op, "quantized_conv") << name;
    const Tensor input = RandomFloats(kInput, 1);
    EXPECT_TRUE(NearRelative(Session(int8.WithOutputs({"relu0"})).Run(input)[0],
                             Session(Chain().WithOutputs({"relu0"})).Run(input)[0], 1e-5));
  }
}

TEST(QuantizePass, ExcludesOperatorsInsideFusionsToo) {
  const Model no_convs = Quantize(Chain(), {.excluded_op_names = {"Convolution"}});
  EXPECT_EQ(Count(no_convs, "quantized_conv"), 0);
  EXPECT_EQ(NodeFor(no_convs, "pool0").op, "Pooling");  // Alone, it would not pay.
  EXPECT_EQ(Count(no_convs, "quantized_fully_connected"), 1);
  EXPECT_FALSE(NodeFor(Quantize(Chain(), {.excluded_op_names = {"BatchNorm"}}), "conv0").quantized);
}

TEST(QuantizePass, AnUnknownExclusionSuggestsTheNearest) {
  EXPECT_TRUE(FailsWith([] { Quantize(Chain(), {.excluded_sym_names = {"conv_1"}}); },
                        {"'conv_1'", "did you mean 'conv1'"}));
  EXPECT_TRUE(
      FailsWith([] { Quantize(Chain(), {.excluded_sym_names = {"stage*"}}); }, {"'stage*'"}));
  EXPECT_TRUE(FailsWith([] { Quantize(Chain(), {.excluded_op_names = {"Convolusion"}}); },
                        {"did you mean 'Convolution'"}));
  // Folding removes this node, but the user's graph has it.
  EXPECT_TRUE(Quantize(Chain(), {.excluded_sym_names = {"drop0"}}).is_quantized());
}

TEST(QuantizePass, ARejectedValueAndItsGroupGetTheirRangeAtRunTime) {
  const auto accepts = [](const std::string& name) { return name != "pool0_output"; };
  const Model int8 = Quantize(Chain(), {.calib_layer = accepts});
  const ShapeMap shapes = {{"data", kInput}};
  for (const NodeSummary& node : int8.Nodes(shapes)) {
    if (node.outputs[0].dtype == DType::kFloat32) continue;
    const bool in_group = node.name == "quantized_conv0" || node.name == "quantized_pool0";
    EXPECT_EQ(node.outputs[0].range.has_value(), !in_group) << node.name;
  }
  EXPECT_GT(Sqnr(int8, Chain()), 32);
}

TEST(QuantizePass, RunTimeRangesFollowTheData) {
  const Model dynamic = QuantizeModel(Chain(), {.calib_mode = CalibMode::kNone});
  EXPECT_GT(Sqnr(dynamic, Chain(), 100), 34);
  EXPECT_LT(Sqnr(Quantize(Chain()), Chain(), 100), 3);
}

TEST(QuantizePass, AnInnerConcatSharesOneRangeAndAFinalOneStaysFloat) {
  const Symbol data = Variable("data");
  const Symbol inner = Concat({Conv(data, "a"), Activation(Conv(data, "b"))}, {.name = "inner"});
  const Model model = RandomModel(Concat({Conv(inner, "c"), Conv(inner, "d")}, {.name = "last"}),
                                  {{"data", kInput}});
  const Model int8 = Quantize(model);
  EXPECT_EQ(NodeFor(int8, "inner").op, "quantized_concat");
  EXPECT_EQ(NodeFor(int8, "a").attributes.at("min_calib_range"),
            NodeFor(int8, "b").attributes.at("min_calib_range"));
  EXPECT_EQ(NodeFor(int8, "last").op, "Concat");
  EXPECT_EQ(Count(int8, "quantize_v2"), 1);
  EXPECT_EQ(Count(int8, "dequantize"), 0);
  EXPECT_GT(Sqnr(int8, model), 36);
}

TEST(QuantizePass, AnInputsNormalizationFoldsAwayAndKeepsItsPrecision) {
  const Symbol centred = Call("_minus_scalar", {Variable("data")}, {{"scalar", "1000"}});
  const Symbol scaled = Call("_mul_scalar", {centred}, {{"scalar", "2"}}, {"scaled"});
  const Model model = RandomModel(Conv(scaled, "conv"), {{"data", kInput}});
  const Tensor input = RandomFloats(kInput, 1, 999, 1001);
  const Model int8 = QuantizeModel(model, input, {.calib_mode = CalibMode::kNaive, .threads = 1});
  EXPECT_EQ(OperatorsOf(int8), (std::vector<std::string>{"quantize_v2", "quantized_conv"}));
  const Tensor result = Session(int8).Run(input)[0];
  EXPECT_GT(SqnrDb(result, Session(model).Run(input)[0]), 41);
  EXPECT_TRUE(NearRelative(Session(SimulateQuantized(int8)).Run(input)[0], result));
}

TEST(QuantizePass, AChainOf100000NodesNeedsNoDeepStack) {
  Symbol x = FullyConnected(Variable("data"), {.num_hidden = 2, .name = "fc"});
  for (int i = 0; i < 100'000; ++i) x = Call("transpose", {x});
  const Model model(FullyConnected(x, {.num_hidden = 1, .no_bias = true, .name = "last"}),
                    {{"fc_weight", Tensor({2, 1}, std::vector<float>{1, 2})},
                     {"fc_bias", Tensor(DType::kFloat32, {2})},
                     {"last_weight", Tensor({1, 2}, std::vector<float>{1, 1})}});
  const CheckpointBytes saved = SaveToMemory(model);
  const Model int8 =
      QuantizeModel(LoadFromMemory(saved.graph, saved.params), {.calib_mode = CalibMode::kNone});
  EXPECT_NEAR(Floats(Session(int8).Run(Tensor({1, 1}, std::vector<float>{1}))[0])[0], 3, 0.02);
}

}  // namespace
}  // namespace octavo
