#include "octavo/ops.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

using Names = std::vector<std::string>;

Symbol SmallNet() {
  const Symbol conv =
      Convolution(Variable("data"), {.kernel = {3, 3}, .num_filter = 8, .name = "c"});
  return SoftmaxOutput(BatchNorm(conv, {.name = "b"}), {"softmax"});
}

TEST(Symbol, ListsVariablesAndValuesInMxnetsOrder) {
  const Symbol net = SmallNet();
  EXPECT_EQ(net.ListArguments(),
            (Names{"data", "c_weight", "c_bias", "b_gamma", "b_beta", "softmax_label"}));
  EXPECT_EQ(net.ListAuxiliaryStates(), (Names{"b_moving_mean", "b_moving_var"}));
  EXPECT_EQ(net.ListOutputs(), Names{"softmax_output"});
  EXPECT_EQ(net.GetInternals().ListOutputs(),
            (Names{"data", "c_weight", "c_bias", "c_output", "b_gamma", "b_beta", "b_moving_mean",
                   "b_moving_var", "b_output", "softmax_label", "softmax_output"}));
  EXPECT_EQ(net.GetInternals()["c_output"].name(), "c");
  EXPECT_TRUE(FailsWith([&] { net.GetInternals()["c_outptu"]; }, {"did you mean 'c_output'"}));
}

TEST(Symbol, MakesUpNamesAsMxnetDoes) {
  const NameScope scope;
  const Symbol x = Variable("x");
  const Symbol all =
      Group({Activation(x), Activation(x, {.name = "mine"}), Activation(x), x + x,
             ElemwiseAdd(x, x), FullyConnected(x, {.num_hidden = 1, .no_bias = true})});
  EXPECT_EQ(all.ListOutputs(),
            (Names{"activation0_output", "mine_output", "activation1_output", "_plus0_output",
                   "elemwise_add0_output", "fullyconnected0_output"}));
  EXPECT_EQ(all.ListArguments(), (Names{"x", "fullyconnected0_weight"}));
  const NameScope inner("block_");
  EXPECT_EQ(Flatten(x).name(), "block_flatten0");
}

TEST(Symbol, InfersParameterShapes) {
  const Inferred<Shape> shapes = SmallNet().InferShape({{"data", {2, 3, 9, 9}}});
  EXPECT_EQ(shapes.arguments[1], (Shape{8, 3, 3, 3}));
  EXPECT_EQ(shapes.arguments[2], Shape{8});
  EXPECT_EQ(shapes.auxiliary_states[1], Shape{8});
  EXPECT_EQ(shapes.outputs[0], (Shape{2, 8, 7, 7}));
}

TEST(Symbol, InfersWhatFollowsFromPartialShapes) {
  const Inferred<Shape> shapes = SmallNet().InferShape({{"data", {-1, 3, -1, 9}}});
  EXPECT_EQ(shapes.arguments[1], (Shape{8, 3, 3, 3}));
  EXPECT_EQ(shapes.outputs[0], (Shape{-1, 8, -1, 7}));
  EXPECT_EQ(SmallNet().InferShape({}).outputs[0], std::nullopt);
}

TEST(Symbol, InfersTypes) {
  const Symbol codes = Call("quantize_v2", {Variable("x")}, {{"out_type", "uint8"}});
  const Inferred<DType> types =
      Group({codes, Flatten(Variable("y"))}).InferType({{"y", DType::kInt64}});
  EXPECT_EQ(types.arguments, (std::vector<std::optional<DType>>{DType::kFloat32, DType::kInt64}));
  EXPECT_EQ(types.outputs, (std::vector<std::optional<DType>>{DType::kUInt8, DType::kFloat32,
                                                              DType::kFloat32, DType::kInt64}));
}

TEST(Symbol, AConflictNamesTheNodeAndBothShapes) {
  EXPECT_TRUE(
      FailsWith([] { SmallNet().InferShape({{"data", {1, 4, 9, 9}}, {"c_weight", {8, 3, 3, 3}}}); },
                {"'c'", "(8, 3, 3, 3)", "(8, 4, 3, 3)"}));
  const Symbol sum = ElemwiseAdd(Variable("a"), Variable("b"), {"sum"});
  EXPECT_TRUE(FailsWith([&] { sum.InferShape({{"a", {2, 3}}, {"b", {2, 4}}}); },
                        {"'sum'", "(2, 3)", "(2, 4)"}));
  EXPECT_TRUE(FailsWith([&] { sum.InferShape({{"aa", {2}}}); }, {"'aa'", "did you mean 'a'"}));
}

TEST(Symbol, BadCallsFailAtOnce) {
  const Symbol x = Variable("x");
  EXPECT_TRUE(FailsWith([&] { Call("Polling", {x}); }, {"did you mean 'Pooling'"}));
  EXPECT_TRUE(FailsWith([&] { Call("FullyConnected", {x}, {}, {"fc"}); }, {"'fc'", "num_hidden"}));
  EXPECT_TRUE(FailsWith([&] { Call("FullyConnected", {x}, {{"num_hiden", "3"}}); },
                        {"did you mean 'num_hidden'"}));
  EXPECT_TRUE(FailsWith([&] { Call("FullyConnected", {x}, {{"num_hidden", "3.5"}}); },
                        {"num_hidden", "'3.5'"}));
  EXPECT_TRUE(FailsWith([&] { Call("Flatten", {x, x}); }, {"expected 1 inputs"}));
  EXPECT_TRUE(FailsWith([&] { Flatten(Group({x, x})); }, {"2 outputs"}));
}

TEST(Model, NamesAMissingOrMisshapenWeight) {
  const Symbol net = SmallNet();
  TensorMap params = RandomParameters(net, {{"data", {1, 3, 9, 9}}});
  ASSERT_EQ(Model(net, params).inputs().size(), 1U);
  params["c_bias"] = RandomFloats({5}, 1);
  EXPECT_TRUE(FailsWith([&] { Session(Model(net, params)).WarmUp({{"data", {1, 3, 9, 9}}}); },
                        {"'c'", "(5)", "(8)"}));
  params["arg:c_bais"] = params.extract("c_bias").mapped();
  EXPECT_TRUE(FailsWith([&] { Model(net, params); }, {"'c_bias' has no value", "'c_bais'"}));
}

TEST(Model, NamesStayTextInDot) {
  const std::string dot = Model(Flatten(Variable("x"), {"a\"]; \\N\n"}), {}).ToDot();
  EXPECT_NE(dot.find(R"(label="a\"]; \\N\\x0a\nFlatten")"), std::string::npos) << dot;
}

}  // namespace
}  // namespace octavo
