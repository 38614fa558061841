#include "octavo/custom_operator.h"

#include <algorithm>
#include <cmath>

#include "octavo/files.h"
#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/report.h"
#include "octavo/simulate.h"
#include "support/models.h"
#include "support/networks.h"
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
  EXPECT_GT(SqnrDb(Session(dynamic).Run(input)[0], Session(model).Run(input)[0]), 35);
  EXPECT_TRUE(FailsWith(
      [&] { Session(QuantizeModel(model, input, {.calib_mode = CalibMode::kNaive})).Run(input); },
      {"mine", "the quantized kernel ran"}));
}

size_t WorkingBytes(const Model& model, int64_t batch) {
  return Session(model, {.threads = 1})
      .RunProfiled({{"data", Images(batch, 1, 192)}}, 1)
      .working_bytes;
}

/// Two convolutions with the operator between them, where one channel is far louder than the rest.
Model RoundAnOperator(const std::string& op, float loudness) {
  Network network;
  const Symbol x = Call(op, {network.Conv(Variable("data"), "conv0", 3, 16)}, {}, {"mine"});
  const Symbol y = network.Conv(x, "conv1", 16, 4);
  network.Inflate("conv0", "conv1", 5, loudness);
  return network.Finish(y);
}

double SqnrOf(const Model& model, const QuantizeOptions& options = {}) {
  const Tensor fresh = Images(8, 2);
  return SqnrDb(RunModel(QuantizeModel(model, Images(60, 1), options), fresh),
                RunModel(model, fresh));
}

TEST(CustomOperator, ItsAxesGiveItSlicesAndEqualization) {
  OperatorDefinition mirror = {
      .name = "silent_mirror",
      .run = [](const Parameters&, const std::vector<Tensor>& inputs, Tensor& output) {
        const int64_t width = output.shape().back();
        for (int64_t row = 0; row < output.size(); row += width) {
          std::ranges::reverse_copy(inputs[0].values<float>().subspan(row, width),
                                    output.values<float>().begin() + row);
        }
      }};
  RegisterOperator(mirror);
  mirror.name = "mirror";
  mirror.axes = [](const Parameters&, const std::vector<Shape>&) {
    return std::vector<IndependentAxis>{{0, {0}, true}, {1, {1}, true}, {2, {2}, true}};
  };
  RegisterOperator(mirror);
  mirror.name = "false_mirror";
  mirror.axes = [](const Parameters&, const std::vector<Shape>&) {
    return std::vector<IndependentAxis>{{1, {2}}};
  };
  RegisterOperator(mirror);

  const Model silent = RoundAnOperator("silent_mirror", 300);
  const Model declared = RoundAnOperator("mirror", 300);
  EXPECT_GT(WorkingBytes(silent, 4), 3 * WorkingBytes(silent, 1));
  EXPECT_EQ(WorkingBytes(declared, 4), WorkingBytes(declared, 1));
  EXPECT_GT(SqnrOf(declared), SqnrOf(declared, {.calib_mode = CalibMode::kNaive}) + 33);
  // Without scales, only a layer in float can save it.
  EXPECT_EQ(ReportOf(QuantizeModel(declared, Images(60, 1)))->int8_share, 1);
  EXPECT_LT(ReportOf(QuantizeModel(silent, Images(60, 1)))->int8_share, 1);
  EXPECT_TRUE(FailsWith([] { SqnrOf(RoundAnOperator("false_mirror", 1)); },
                        {"mine", "`axes`", "not as long"}));
}

TEST(CustomOperator, AScalarFunctionIsAllThatItNeeds) {
  RegisterOperator({.name = "wave", .scalar_function = [](const Parameters&) {
                      return [](float x) { return x + std::sin(x); };
                    }});
  const Tensor x({2}, std::vector<float>{0, 2});
  EXPECT_EQ(Floats(RunModel(Model(Call("wave", {Variable("data")}), {}), x)),
            (std::vector<float>{0, 2 + std::sin(2.0F)}));

  const Model model = RoundAnOperator("wave", 1);
  for (const QuantizedDType dtype : {QuantizedDType::kAuto, QuantizedDType::kInt8}) {
    const Model int8 = QuantizeModel(model, Images(8, 1),
                                     {.calib_mode = CalibMode::kNaive, .quantized_dtype = dtype});
    EXPECT_EQ(NodeFor(int8, "mine").op, "quantized_wave");
    EXPECT_EQ(WorkingBytes(int8, 4), WorkingBytes(int8, 1));
    EXPECT_GT(SqnrDb(RunModel(int8, Images(8, 1)), RunModel(SimulateQuantized(int8), Images(8, 1))),
              60);
  }
}

TEST(CustomOperator, ADecomposedOneIsFusedAndTakesTheAccuracySteps) {
  RegisterOperator(
      {.name = "my_relu", .decompose = [](const Parameters&, const std::vector<Symbol>& inputs) {
         return Activation(inputs[0]);
       }});
  RegisterOperator(
      {.name = "my_layer",
       .inputs = {"data", "weight"},
       .parameters = {{.name = "width", .type = "int"}},
       .decompose = [](const Parameters& parameters, const std::vector<Symbol>& inputs) {
         const Symbol sums = Convolution(inputs[0], {.kernel = {3, 3},
                                                     .num_filter = parameters.Int("width"),
                                                     .no_bias = true,
                                                     .weight = inputs[1]});
         return Call("my_relu", {sums});
       }});
  const auto network = [](const std::function<Symbol(const Symbol&)>& layer) {
    return RandomModel(
        Convolution(layer(Variable("data")), {.kernel = {1, 1}, .num_filter = 4, .name = "last"}),
        {{"data", {1, 3, 8, 8}}});
  };
  const Model custom =
      network([](const Symbol& x) { return Call("my_layer", {x}, {{"width", "8"}}, {"mine"}); });
  const Model built_in(
      network([](const Symbol& x) {
        return Activation(
            Convolution(x, {.kernel = {3, 3}, .num_filter = 8, .no_bias = true, .name = "mine"}));
      }).symbol(),
      custom.params());

  const Tensor data = Images(30, 1);
  const Model int8 = QuantizeModel(custom, data);
  EXPECT_EQ(NodeFor(int8, "mine").attributes.at("epilogue"), "relu");
  EXPECT_TRUE(SameBits(RunModel(int8, data), RunModel(QuantizeModel(built_in, data), data)));
  EXPECT_GT(SqnrDb(RunModel(int8.WithOutputs({"mine_output"}), data),
                   RunModel(custom.WithOutputs({"mine_output"}), data)),
            42);
  EXPECT_EQ(FloatLayers(QuantizeModel(custom, data, {.excluded_op_names = {"my_layer"}})).size(),
            1);

  const TemporaryFolder folder;
  Save(custom, folder / "custom.onnx");
  EXPECT_TRUE(NearRelative(RunModel(Load(folder / "custom.onnx"), data), RunModel(built_in, data)));
}

TEST(CustomOperator, ADecompositionMustEndAndReadOnlyItsInputs) {
  RegisterOperator({.name = "lacks_weight",
                    .decompose = [](const Parameters&, const std::vector<Symbol>& inputs) {
                      return FullyConnected(inputs[0], {.num_hidden = 2, .no_bias = true});
                    }});
  RegisterOperator(
      {.name = "endless", .decompose = [](const Parameters&, const std::vector<Symbol>& inputs) {
         return Call("endless", inputs);
       }});
  const auto run = [](const char* op) {
    return [=] { RunModel(Model(Call(op, {Variable("data")}), {}), RandomFloats({1, 2}, 1)); };
  };
  EXPECT_TRUE(FailsWith(run("lacks_weight"), {"_weight", "none of the operator's inputs"}));
  EXPECT_TRUE(FailsWith(run("endless"), {"endless", "itself"}));
}

}  // namespace
}  // namespace octavo
