#include "octavo/octavo.h"
#include "octavo/op.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

TEST(TypedCalls, BuildWhatCallsByNameDo) {
  const Symbol x = Variable("x");
  const Symbol conv =
      op::Convolution(x, {.kernel = {3, 1}, .num_filter = 8, .pad = {1, 0}, .no_bias = true});
  const Symbol typed = op::slice(op::Cast(op::Pooling(conv, {.kernel = {2, 2},
                                                             .pool_type = op::PoolType::kAvg,
                                                             .count_include_pad = false}),
                                          {.dtype = DType::kInt32}),
                                 {.begin = {std::nullopt, 1}, .end = {std::nullopt, 3}});

  Symbol named =
      Call("Convolution", {x},
           {{"kernel", "(3,1)"}, {"num_filter", "8"}, {"pad", "(1,0)"}, {"no_bias", "1"}});
  named = Call("Pooling", {named},
               {{"kernel", "(2,2)"}, {"pool_type", "avg"}, {"count_include_pad", "0"}});
  named = Call("Cast", {named}, {{"dtype", "int32"}});
  named = Call("slice", {named}, {{"begin", "(None,1)"}, {"end", "(None,3)"}});
  EXPECT_EQ(FirstDifference(typed, named), "");
  EXPECT_EQ(*typed.InferShape({{"x", {1, 3, 5, 5}}}).outputs[0], (Shape{1, 2, 4, 4}));
}

TEST(TypedCalls, NameTheirOutputsAndLeaveAbsentOnesEmpty) {
  const auto codes =
      op::quantize_v2(Variable("x"), {.min_calib_range = 0, .max_calib_range = 6, .name = "q"});
  EXPECT_EQ(codes.max_output.ListOutputs(), std::vector<std::string>{"q_max_output"});
  const auto real =
      op::quantized_fully_connected(codes.output, codes.min_output, codes.max_output,
                                    {.num_hidden = 2, .out_type = op::OutType::kFloat32});
  EXPECT_EQ(real.output.size(), 1);
  EXPECT_EQ(real.min_output.size(), 0);
}

TEST(TypedCalls, TakeAnyNumberOfInputs) {
  const Symbol x = Variable("x");
  const Model model(
      op::Concat({x, op::negative(x), op::plus_scalar(x, {.scalar = 0.5})}, {.dim = 0}), {});
  EXPECT_EQ(Floats(Session(model).Run(Tensor({1}, std::vector<float>{2}))[0]),
            (std::vector<float>{2, -2, 2.5}));
}

TEST(TypedCalls, RefuseAnInputThatTheParametersRuleOut) {
  EXPECT_TRUE(FailsWith(
      [] {
        op::FullyConnected(Variable("x"),
                           {.num_hidden = 2, .no_bias = true, .bias = Variable("b")});
      },
      {"bias"}));
}

TEST(QuantizeModel, TakesSeveralNamedInputs) {
  const Symbol net = op::elemwise_add(op::FullyConnected(Variable("a"), {.num_hidden = 8}),
                                      op::FullyConnected(Variable("b"), {.num_hidden = 8}));
  const Model model = RandomModel(net, {{"a", {1, 16}}, {"b", {1, 32}}});
  const Tensor a = RandomFloats({64, 16}, 1);
  const Tensor b = RandomFloats({64, 32}, 2);
  const Model int8 = QuantizeModel(model, {{"a", a}, {"b", b}}, {.calib_mode = CalibMode::kNaive});
  EXPECT_TRUE(RangesOf(int8).contains("b"));
  EXPECT_EQ(Disagreement(int8, model, {{"a", a}, {"b", b}}, 30), "");
  EXPECT_NE(Disagreement(int8, model, {{"a", a}, {"b", b}}, 80), "");
}

}  // namespace
}  // namespace octavo
