#include "octavo/custom_operator.h"

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

/// Keeps the first `count` columns of a - b.
OperatorDefinition FirstDifferences(const std::string& name) {
  return {.name = name,
          .inputs = {"a", "b"},
          .parameters = {{.name = "count", .type = "int"}},
          .infer_shape =
              [](const Parameters& parameters, const std::vector<Shape>& inputs) {
                return Shape{inputs[0].at(0), parameters.Int("count")};
              },
          .run =
              [](const Parameters&, const std::vector<Tensor>& inputs, Tensor& output) {
                const int64_t count = output.shape()[1];
                for (int64_t i = 0; i < output.size(); ++i) {
                  const int64_t from = i / count * inputs[0].shape()[1] + i % count;
                  output.values<float>()[i] =
                      inputs[0].values<float>()[from] - inputs[1].values<float>()[from];
                }
              }};
}

TEST(CustomOperator, ChecksParametersInfersAndRuns) {
  RegisterOperator(FirstDifferences("differences"));
  EXPECT_TRUE(FailsWith([] { RegisterOperator(FirstDifferences("differences")); }, {"already"}));
  EXPECT_TRUE(FailsWith([] { Call("differences", {}); }, {"'count' is required"}));
  EXPECT_TRUE(FailsWith([] { Call("differences", {}, {{"count", "x"}}); }, {"'count'", "integer"}));
  EXPECT_TRUE(
      FailsWith([] { Call("differences", {}, {{"cont", "1"}}); }, {"did you mean 'count'"}));

  const Symbol net = Call("differences", {Variable("a"), Variable("b")}, {{"count", "1"}});
  const Tensor a({2, 2}, std::vector<float>{5, 6, 7, 8});
  const Tensor b({2, 2}, std::vector<float>{1, 1, 2, 2});
  EXPECT_EQ(Floats(Session(Model(net, {})).Run({{"a", a}, {"b", b}})[0]),
            (std::vector<float>{4, 5}));
}

TEST(CustomOperator, WithoutACalibratedOutputItsFloatKernelRuns) {
  OperatorDefinition definition = FirstDifferences("failing_differences");
  definition.run_quantized = [](const Parameters&, const std::vector<QuantizedTensor>&,
                                QuantizedTensor&) { throw Error("the quantized kernel ran"); };
  RegisterOperator(definition);
  const Symbol x = Variable("data");
  const Symbol differences = Call(
      definition.name, {FullyConnected(x, {.num_hidden = 8}), FullyConnected(x, {.num_hidden = 8})},
      {{"count", "4"}}, {"mine"});
  const Model model =
      RandomModel(FullyConnected(differences, {.num_hidden = 3}), {{"data", {1, 6}}});
  const Tensor input = RandomFloats({16, 6}, 1);

  const Model dynamic = QuantizeModel(model, {.calib_mode = CalibMode::kNone});
  EXPECT_EQ(NodeFor(dynamic, "mine").op, "quantized_failing_differences");
  EXPECT_GT(SqnrDb(Session(dynamic).Run(input)[0], Session(model).Run(input)[0]), 30);
  EXPECT_TRUE(FailsWith(
      [&] { Session(QuantizeModel(model, input, {.calib_mode = CalibMode::kNaive})).Run(input); },
      {"mine", "the quantized kernel ran"}));
}

}  // namespace
}  // namespace octavo
