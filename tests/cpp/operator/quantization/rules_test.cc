#include <algorithm>
#include <functional>

#include "core/text.h"
#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "octavo/simulate.h"
#include "operator/quantization/harness.h"

namespace octavo {
namespace {

const Shape kInput = {2, 3, 10, 10};

Model WithRandomWeights(const Symbol& net) {
  const Inferred<Shape> shapes = net.InferShape({{"data", kInput}});
  TensorMap params;
  int seed = 0;
  for (size_t i = 0; i < shapes.arguments.size(); ++i) {
    const std::string name = net.ListArguments()[i];
    if (name != "data") params[name] = RandomFloats(*shapes.arguments[i], ++seed, -0.5, 0.5);
  }
  for (size_t i = 0; i < shapes.auxiliary_states.size(); ++i) {
    params[net.ListAuxiliaryStates()[i]] =
        RandomFloats(*shapes.auxiliary_states[i], ++seed, 0.5, 1);
  }
  return {net, params};
}

Tensor Output(const Model& model, const Tensor& data) {
  return Session(model, {.threads = 1}).Run(data)[0];
}

int64_t Count(const Model& model, const std::string& op) {
  return std::ranges::count(model.Nodes(), op, &NodeSummary::op);
}

Symbol Conv(const Symbol& x, const std::string& name = "") {
  return Convolution(x, {.kernel = {3, 3}, .num_filter = 8, .pad = {1, 1}, .name = name});
}

/// No layer can absorb what follows a pooling.
Symbol Stem() {
  return Pooling(Conv(Variable("data"), "stem"), {.kernel = {2, 2}, .name = "pool"});
}

struct Pattern {
  /// The operator that the pattern must become.
  std::string op;
  std::function<Symbol(const Symbol&)> build;
};

Pattern Unary(const std::string& quantized_op, const std::string& op,
              const Attributes& attributes) {
  return {quantized_op, [=](const Symbol& x) { return Call(op, {x}, attributes); }};
}

std::vector<Pattern> Patterns() {
  const Attributes deconvolution = {
      {"kernel", "(4, 4)"}, {"stride", "(2, 2)"}, {"pad", "(1, 1)"}, {"num_filter", "8"}};
  const auto grouped = [&](const char* groups) {
    Attributes attributes = deconvolution;
    attributes["num_group"] = groups;
    return Unary("quantized_deconvolution", "Deconvolution", attributes);
  };
  const auto pooled = [](const Symbol& x) { return Pooling(x, {.kernel = {3, 3}, .pad = {1, 1}}); };
  return {
      Unary("quantized_act", "relu", {}),
      Unary("quantized_act", "Activation", {{"act_type", "hard_swish"}}),
      Unary("quantized_act", "Activation", {{"act_type", "mish"}}),
      Unary("quantized_leaky_relu", "LeakyReLU", {{"act_type", "prelu"}}),
      Unary("quantized_leaky_relu", "LeakyReLU", {{"act_type", "elu"}}),
      Unary("quantized_lookup", "sigmoid", {}),
      Unary("quantized_lookup", "hard_sigmoid", {}),
      Unary("quantized_lookup", "clip", {{"a_min", "0"}, {"a_max", "1.5"}}),
      Unary("quantized_pooling", "Pooling",
            {{"pool_type", "avg"},
             {"kernel", "(2, 2)"},
             {"stride", "(2, 2)"},
             {"pooling_convention", "full"}}),
      Unary("quantized_pooling", "mean", {{"axis", "(2, 3)"}, {"keepdims", "True"}}),
      Unary("UpSampling", "UpSampling", {{"scale", "2"}, {"sample_type", "nearest"}}),
      grouped("1"),
      grouped("2"),
      grouped("8"),
      {"quantized_pad",
       [=](const Symbol& x) { return pooled(Pad(x, {.pad_width = {0, 0, 0, 0, 1, 2, 2, 1}})); }},
      {"quantized_batch_norm", [](const Symbol& x) { return Activation(BatchNorm(x)); }},
      {"quantized_concat", [](const Symbol& x) { return Concat({x, Activation(Conv(x))}); }},
      {"quantized_conv",
       [](const Symbol& x) { return LeakyReLU(Conv(x) + x, {.act_type = kPrelu}); }},
      // Operands of one scale would make every second sum a tie.
      {"quantized_elemwise_add", [=](const Symbol& x) { return Activation(x + pooled(Conv(x))); }},
      {"quantized_elemwise_mul",
       [](const Symbol& x) {
         const Symbol mean = Pooling(x, {.pool_type = kAvg, .global_pool = true});
         return Call("broadcast_mul", {x, Activation(Conv(mean), {.act_type = kSigmoid})});
       }},
      {"quantized_elemwise_add", [](const Symbol& x) {
         return Call("broadcast_add", {Variable("places", {.shape = Shape{9, 9}}), x});
       }}};
}

TEST(QuantizeRules, KeepEachPatternInInt8AndMatchTheFakeQuantizedModel) {
  const Tensor data = RandomFloats(kInput, 100);
  for (const auto& [op, build] : Patterns()) {
    const Model model =
        WithRandomWeights(FullyConnected(Flatten(Conv(build(Stem()))), {.num_hidden = 50}));
    const Tensor expected = Output(model, data);
    for (const QuantizeOptions& options :
         {QuantizeOptions{.calib_mode = CalibMode::kNaive, .threads = 1},
          QuantizeOptions{.calib_mode = CalibMode::kNone,
                          .quantized_dtype = QuantizedDType::kInt8,
                          .threads = 1}}) {
      const bool calibrated = options.calib_mode == CalibMode::kNaive;
      SCOPED_TRACE(Cat(op, calibrated ? ", calibrated" : ", run-time ranges"));
      const Model int8 = QuantizeModel(model, data, options);
      EXPECT_GE(Count(int8, op), 1);
      EXPECT_EQ(Count(int8, "quantize_v2"), 1);
      EXPECT_EQ(Count(int8, "dequantize"), 0);
      const Tensor actual = Output(int8, data);
      EXPECT_GT(SqnrDb(actual, expected), 32);

      // Simulation repeats every rounding, so it is far closer than float, but for a few near ties.
      const Model simulated = SimulateQuantized(int8);
      EXPECT_EQ(simulated.is_quantized(), !calibrated);
      EXPECT_GT(SqnrDb(Output(simulated, data), actual), 50);
    }
  }
}

TEST(QuantizeRules, LeaveAModelsTailInFloat) {
  const Symbol boxes = Call("broadcast_mul", {Stem(), Variable("sizes", {.shape = Shape{9, 9}})});
  const Model int8 =
      QuantizeModel(WithRandomWeights(Call("sigmoid", {boxes})), RandomFloats(kInput, 100),
                    {.calib_mode = CalibMode::kNaive, .threads = 1});
  EXPECT_EQ(Count(int8, "quantized_conv"), 1);
  EXPECT_EQ(Count(int8, "broadcast_mul"), 1);
  EXPECT_EQ(Count(int8, "sigmoid"), 1);
}

TEST(QuantizeRules, RecordTheChannelsOfAFlattenedMap) {
  const Model int8 =
      QuantizeModel(WithRandomWeights(FullyConnected(Flatten(Stem()), {.num_hidden = 4})),
                    RandomFloats(kInput, 100), {.calib_mode = CalibMode::kNaive, .threads = 1});
  EXPECT_EQ(int8.Nodes().back().attributes.at("input_channels"), "8");
  for (const LayerProfile& layer :
       Session(int8, {.threads = 1}).RunProfiled({{"data", RandomFloats(kInput, 1)}}, 1).layers) {
    EXPECT_EQ(layer.kernel.find("slow"), std::string::npos) << layer.kernel;
  }
}

TEST(Simulate, KeepsValueNamesAndSpellsOutEpilogues) {
  const Tensor data = RandomFloats(kInput, 100);
  const Symbol x = Stem();
  const Model int8 =
      QuantizeModel(WithRandomWeights(Conv(Activation(Conv(x, "inner") + x, {.name = "relu"}))),
                    data, {.calib_mode = CalibMode::kNaive, .threads = 1});
  const Model simulated = SimulateQuantized(int8);
  EXPECT_EQ(simulated.outputs()[0].name, int8.outputs()[0].name);
  EXPECT_EQ(Count(simulated, "Convolution"), 3);
  EXPECT_EQ(Count(simulated, "elemwise_add"), 1);
  EXPECT_EQ(Count(simulated, "Activation"), 1);
  // Three weights, the input and three 8-bit values.
  EXPECT_EQ(Count(simulated, "fake_quantize"), 7);
  for (const char* name : {"stem_output", "pool_output", "inner_output", "relu_output"}) {
    EXPECT_GT(
        SqnrDb(Output(simulated.WithOutputs({name}), data), Output(int8.WithOutputs({name}), data)),
        50)
        << name;
  }
}

TEST(Simulate, FollowsAGraphMadeByHand) {
  const Symbol codes =
      Call("quantize_v2", {Variable("data", {.dtype = kU8})}, Calibrated(kU8, {-1, 3}));
  const Symbol weights = Call("quantize_v2", {Variable("weights")});
  const Symbol sums = Call("quantized_fully_connected",
                           {codes[0], weights[0], codes[1], codes[2], weights[1], weights[2]},
                           {{"num_hidden", "40"}, {"no_bias", "True"}});
  const Symbol rounded =
      Call("requantize", {sums[0], sums[1], sums[2]}, Calibrated(kS8, {-12.7F, 12.7F}));
  const Model model(Call("dequantize", {rounded[0], rounded[1], rounded[2]}),
                    {{"weights", RandomFloats({40, 30}, 1)}});
  const Tensor data = RandomCodes(kU8, {5, 30}, 2);
  EXPECT_TRUE(Near(Output(SimulateQuantized(model), data), Output(model, data), 0.1001));
}

TEST(Simulate, RefusesAFloatModel) {
  EXPECT_TRUE(FailsWith([] { SimulateQuantized(WithRandomWeights(Stem())); }, {"quantized model"}));
}

}  // namespace
}  // namespace octavo
