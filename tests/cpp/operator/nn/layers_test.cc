#include <cmath>

#include "api/builtin_operators.h"
#include "core/shape.h"
#include "core/text.h"
#include "kernels/epilogue.h"
#include "operator/nn/window_params.h"
#include "runtime/executor.h"
#include "support/float_harness.h"
#include "support/targets.h"

namespace octavo {
namespace {

const std::vector<std::string> kEpilogues = {"",
                                             "relu",
                                             "clip:-0.5:1",
                                             "add,relu",
                                             "relu,add",
                                             "prelu",
                                             "add,prelu",
                                             "prelu,add,leaky:0.25",
                                             "sigmoid",
                                             "tanh,add",
                                             "swish:2",
                                             "relu,linear:2:-1",
                                             "add,swish:1",
                                             "hard_swish:0.25:0.5",
                                             "hard_sigmoid:0.25:0.5"};

/// Appends the inputs that an epilogue reads, and applies it to a layer's plain output.
Tensor WithEpilogue(const std::string& text, const Tensor& output, int channel_axis,
                    std::vector<Tensor>& inputs) {
  const Epilogue epilogue = ParseEpilogue(text);
  const int64_t channels = output.shape()[channel_axis];
  const int64_t inner = Product(output.shape(), channel_axis + 1, output.rank());
  const Tensor addend = RandomFloats(output.shape(), 7);
  const Tensor slope = RandomFloats({channels}, 8);
  if (HasStep(epilogue, StepKind::kAdd)) inputs.push_back(addend);
  if (HasStep(epilogue, StepKind::kPrelu)) inputs.push_back(slope);
  const auto addends = addend.values<float>();
  const std::vector<float> slopes = Floats(slope);
  return Mapped(output, [&](double value, int64_t i) {
    auto x = static_cast<float>(value);
    for (const EpilogueStep& step : epilogue) {
      const std::span<const float> by_channel =
          step.kind == StepKind::kScale ? step.factors : slopes;
      x = ApplyStep(step, x,
                    step.kind == StepKind::kAdd ? addends[i] : by_channel[i / inner % channels]);
    }
    return x;
  });
}

void CheckConvolution(Dice& dice, const PlainWindow& window, int64_t groups, int64_t inputs_each,
                      int64_t outputs_each, const std::string& epilogue) {
  const int64_t filters = groups * outputs_each;
  const bool no_bias = dice.Between(0, 3) == 0;
  const Tensor data = RandomFloats(RandomMap(dice, groups * inputs_each, window), 1);
  const Tensor weight = RandomFloats(Prepend(filters, inputs_each, window.kernel), 2, -0.3F, 0.3F);
  const Tensor bias = no_bias ? Tensor() : RandomFloats({filters}, 3);
  std::vector<Tensor> inputs = {data, weight};
  if (!no_bias) inputs.push_back(bias);
  const Tensor expected =
      WithEpilogue(epilogue, PlainConvolution(data, weight, bias, window, groups), 1, inputs);
  EXPECT_TRUE(Computes("Convolution", inputs,
                       WindowAttributes(window, {{"num_filter", FormatAttribute(filters)},
                                                 {"num_group", FormatAttribute(groups)},
                                                 {"no_bias", FormatAttribute(no_bias)},
                                                 {"epilogue", epilogue}}),
                       expected));
}

TEST(Epilogue, ScalesEachChannel) {
  Dice dice(3);
  const PlainWindow window = RandomWindow(dice, 2);
  for (const char* steps : {"swish:1,scale", "tanh,scale,add,scale,relu"}) {
    for (const int64_t groups : {1, 3}) {
      for (const int64_t inputs : {1, 24}) {
        CheckConvolution(dice, window, groups, inputs, 7,
                         WithFactors(steps, Floats(RandomFloats({7 * groups}, 9))));
      }
    }
  }
  EXPECT_TRUE(FailsWith([] { ParseEpilogue("scale"); }, {"a factor for each channel"}));
  EXPECT_TRUE(FailsWith([] { CheckFactorCounts(ParseEpilogue("scale:1:2"), 3); },
                        {"2 factors for 3 channels"}));
}

TEST(Epilogue, ReadsBackWhatItWrites) {
  for (const std::string& text : kEpilogues) EXPECT_EQ(FormatEpilogue(ParseEpilogue(text)), text);
  EXPECT_EQ(ParseEpilogue("clip:-inf:6"), (Epilogue{{StepKind::kClip, -INFINITY, 6}}));
  EXPECT_TRUE(FailsWith([] { ParseEpilogue("add,rleu"); }, {"unknown", "'rleu'"}));
  EXPECT_TRUE(FailsWith([] { ParseEpilogue("add,add"); }, {"twice"}));
  EXPECT_TRUE(FailsWith([] { ParseEpilogue("clip:0"); }, {"2 numbers"}));
  EXPECT_TRUE(FailsWith([] { ParseEpilogue("leaky:nan"); }, {"'nan'"}));
}

TEST(Convolution, MatchesPlainLoopsOnRandomWindows) {
  Dice dice(1);
  for (size_t trial = 0; trial < 84; ++trial) {
    const PlainWindow window = RandomWindow(dice, dice.OneOf({1, 2, 2, 2, 3}));
    const int64_t groups = dice.OneOf({1, 1, 1, 2, 3});
    const int64_t inputs = dice.OneOf({1, 3, 4, 8, 19});
    CheckConvolution(dice, window, groups, inputs, dice.OneOf({1, 5, 8, 16, 24, 40, 70}),
                     kEpilogues[trial % kEpilogues.size()]);
  }
}

TEST(Convolution, DepthwiseMatchesPlainLoops) {
  Dice dice(2);
  for (size_t trial = 0; trial < 42; ++trial) {
    const PlainWindow window = RandomWindow(dice, dice.OneOf({1, 2, 2, 2}));
    const int64_t groups = dice.OneOf({2, 8, 16, 27, 72});
    CheckConvolution(dice, window, groups, 1, dice.OneOf({1, 1, 1, 2}),
                     kEpilogues[trial % kEpilogues.size()]);
  }
}

TEST(Convolution, CommonLayersMatchPlainLoops) {
  Dice dice(3);
  for (const int64_t kernel : {1, 3, 5}) {
    for (const int64_t stride : {1, 2}) {
      const Shape pad(2, kernel / 2);
      const PlainWindow window{Shape(2, kernel), Shape(2, stride), {1, 1}, pad, pad};
      CheckConvolution(dice, window, 1, 3, 8, "clip:0:1");
      CheckConvolution(dice, window, 1, 32, 80, "add,relu");
      CheckConvolution(dice, window, 8, 1, 1, "relu");
      CheckConvolution(dice, window, 40, 1, 1, "prelu");
      CheckConvolution(dice, window, 27, 1, 1, "add,relu");
    }
  }
}

TEST(Convolution, ImagesAreReadAsTheyLieOnEveryTarget) {
  Dice dice(5);
  ForEachTarget([&] {
    for (const int64_t filters : {1, 8, 12, 32, 43, 64, 70}) {
      const PlainWindow window = RandomWindow(dice, 2);
      CheckConvolution(dice, window, 1, 3, filters,
                       kEpilogues[dice.Between(0, std::ssize(kEpilogues) - 1)]);
    }
  });
}

TEST(Convolution, WritesStraightIntoAConcatenation) {
  const Tensor data = RandomFloats({2, 16, 29, 31}, 1);
  const Value x = MakeVariable("x");
  std::vector<Value> parts;
  std::vector<Tensor> expected;
  for (const auto& [kernel, filters] : {std::pair<int64_t, int64_t>{1, 21}, {3, 70}}) {
    const PlainWindow window{
        Shape(2, kernel), {1, 1}, {1, 1}, Shape(2, kernel / 2), Shape(2, kernel / 2)};
    const Tensor weight = RandomFloats({filters, 16, kernel, kernel}, 2);
    parts.push_back(Operators().Apply(
        "Convolution", Cat("conv", kernel), {x, MakeConstant(Cat("weight", kernel), weight)},
        WindowAttributes(window,
                         {{"num_filter", Cat(filters)}, {"no_bias", "1"}, {"epilogue", "relu"}})));
    expected.push_back(Mapped(PlainConvolution(data, weight, {}, window, 1),
                              [](double y, int64_t) { return std::max(y, 0.0); }));
  }
  const Value joined = Operators().Apply("Concat", "concat", parts, {{"num_args", "2"}});
  const Executor executor(Graph({{"y", joined}}), {{.threads = 3}});
  EXPECT_TRUE(NearRelative(executor.Run({&data, 1})[0],
                           RunNode("Concat", expected, {{"num_args", "2"}}).outputs[0], 1e-5));
  for (const LayerProfile& layer : executor.RunProfiled({&data, 1}, 1).layers) {
    EXPECT_TRUE(layer.op != "Convolution" || layer.kernel == "highway:float_direct")
        << layer.kernel;
  }
}

TEST(Convolution, CommonLayersHaveTunedOneDnnKernels) {
  for (const auto& [channels, groups, kernel] : {std::tuple<int64_t, int64_t, int64_t>{3, 1, 7},
                                                 {32, 1, 1},
                                                 {32, 1, 3},
                                                 {32, 32, 3},
                                                 {32, 4, 3}}) {
    for (const char* epilogue : {"relu", "add,relu", "clip:0:6", "swish:1", "prelu", "prelu,add"}) {
      std::vector<Tensor> inputs = {RandomFloats({1, channels, 14, 14}, 1),
                                    RandomFloats({32, channels / groups, kernel, kernel}, 2),
                                    RandomFloats({32}, 3)};
      WithEpilogue(epilogue, Tensor(DType::kFloat32, {1, 32, 14, 14}), 1, inputs);
      const Attributes attributes = {{"kernel", FormatAttribute(Shape(2, kernel))},
                                     {"auto_pad", "same_upper"},
                                     {"num_filter", "32"},
                                     {"num_group", FormatAttribute(groups)},
                                     {"epilogue", epilogue}};
      const std::string name =
          RunNode("Convolution", inputs, attributes, {.kernels = Kernels::kOneDnn}).kernel;
      EXPECT_TRUE(name.starts_with("onednn:")) << name;
      EXPECT_EQ(name.find("ref"), std::string::npos)
          << name << ::testing::PrintToString(attributes);
    }
  }
}

TEST(Convolution, AutoPadPutsTheOddOneAtTheNamedEnd) {
  const std::vector<Tensor> inputs = {FloatTensor({1, 1, 4}, {1, 2, 3, 4}),
                                      FloatTensor({1, 1, 3}, {1, 1, 1})};
  Attributes attributes = {{"kernel", "3"}, {"stride", "2"}, {"num_filter", "1"}, {"no_bias", "1"}};
  attributes["auto_pad"] = "same_upper";
  EXPECT_TRUE(Computes("Convolution", inputs, attributes, FloatTensor({1, 1, 2}, {6, 7})));
  attributes["auto_pad"] = "same_lower";
  EXPECT_TRUE(Computes("Convolution", inputs, attributes, FloatTensor({1, 1, 2}, {3, 9})));
}

TEST(Layers, TakeChannelsLastShapes) {
  const PlainWindow window{{3, 2}, {2, 1}, {1, 1}, {1, 0}, {0, 1}};
  const auto last = [](const Tensor& tensor) { return PlainTranspose(tensor, {0, 2, 3, 1}); };
  const Tensor data = RandomFloats({2, 6, 7, 5}, 1);
  const Tensor weight = RandomFloats({6, 3, 3, 2}, 2);
  const Tensor bias = RandomFloats({6}, 3);
  const Attributes attributes = WindowAttributes(
      window, {{"layout", "NHWC"}, {"num_filter", "6"}, {"num_group", "2"}, {"no_bias", "0"}});
  EXPECT_TRUE(Computes("Convolution", {last(data), last(weight), bias}, attributes,
                       last(PlainConvolution(data, weight, bias, window, 2))));
  EXPECT_TRUE(Computes("Deconvolution", {last(data), last(weight), bias}, attributes,
                       last(PlainDeconvolution(data, weight, bias, window, {0, 0}, 2))));
  for (const char* type : {"max", "sum"}) {
    EXPECT_TRUE(Computes("Pooling", {last(data)},
                         WindowAttributes(window, {{"layout", "NHWC"}, {"pool_type", type}}),
                         last(PlainPooling(data, window, type, "valid", true))));
  }
}

TEST(Convolution, GivesTheSameOnSeveralThreads) {
  for (const int64_t groups : {1, 48}) {
    const std::vector<Tensor> inputs = {RandomFloats({3, 48, 19, 23}, 1),
                                        RandomFloats({48, 48 / groups, 3, 3}, 2),
                                        RandomFloats({48}, 3)};
    const Attributes attributes = {{"kernel", "(3,3)"},
                                   {"pad", "(1,1)"},
                                   {"num_filter", "48"},
                                   {"num_group", FormatAttribute(groups)}};
    EXPECT_TRUE(NearRelative(RunNode("Convolution", inputs, attributes, {.threads = 3}).outputs[0],
                             RunNode("Convolution", inputs, attributes).outputs[0], 1e-6));
  }
}

TEST(Convolution, TreatsDenormalWeightsAsZero) {
  const Tensor output =
      RunNode("Convolution",
              {FloatTensor({1, 1, 1, 1}, {1e30F}), FloatTensor({1, 1, 1, 1}, {1e-39F})},
              {{"kernel", "(1,1)"}, {"num_filter", "1"}, {"no_bias", "1"}})
          .outputs[0];
  EXPECT_EQ(Floats(output)[0], 0);
}

TEST(Convolution, NamesWhatIsWrong) {
  const auto fails = [](Attributes attributes, const Shape& data, const std::string& cause) {
    attributes.insert({{"kernel", "(3,3)"}, {"num_filter", "4"}, {"no_bias", "1"}});
    const std::vector<Tensor> inputs = {RandomFloats(data, 1), RandomFloats({4, 2, 3, 3}, 2)};
    return FailsWith([&] { RunNode("Convolution", inputs, attributes); }, {cause});
  };
  EXPECT_TRUE(fails({}, {1, 3, 5, 5}, "(4, 3, 3, 3)"));
  EXPECT_TRUE(fails({}, {2, 5, 5}, "rank 4"));
  EXPECT_TRUE(fails({}, {1, 2, 2, 5}, "too small"));
  EXPECT_TRUE(fails({{"pad", "(2,2)"}}, {1, 2, 0, 5}, "empty"));
  EXPECT_TRUE(fails({{"stride", "(0,1)"}}, {1, 2, 5, 5}, "stride holds 0"));
  EXPECT_TRUE(fails({{"stride", "2"}}, {1, 2, 5, 5}, "2 axes"));
  EXPECT_TRUE(fails({{"pad", "(1,9999999999)"}}, {1, 2, 5, 5}, "pad holds"));
  EXPECT_TRUE(fails({{"num_group", "3"}}, {1, 6, 5, 5}, "4 filters"));
  EXPECT_TRUE(fails({{"num_group", "2"}}, {1, 5, 5, 5}, "5 input channels"));
  EXPECT_TRUE(fails({{"layout", "NCW"}}, {1, 2, 5, 5}, "'NCW'"));
}

TEST(Deconvolution, MatchesPlainLoopsOnRandomWindows) {
  Dice dice(4);
  for (int trial = 0; trial < 60; ++trial) {
    const PlainWindow window = RandomWindow(dice, dice.OneOf({1, 2, 2, 3}));
    const int64_t groups = dice.OneOf({1, 1, 2, 16});
    const int64_t outputs = groups == 16 ? 1 : dice.OneOf({1, 3, 16});
    const int64_t channels = groups * (groups == 16 ? 1 : dice.OneOf({2, 16}));
    Shape shape = {2, channels};
    Shape adj;
    for (const int64_t stride : window.stride) {
      shape.push_back(dice.Between(5, 6));
      adj.push_back(dice.Between(0, stride));
    }
    const Tensor data = RandomFloats(shape, 1);
    const Tensor weight = RandomFloats(Prepend(channels, outputs, window.kernel), 2);
    const Tensor bias = RandomFloats({groups * outputs}, 3);
    EXPECT_TRUE(
        Computes("Deconvolution", {data, weight, bias},
                 WindowAttributes(window, {{"num_filter", FormatAttribute(groups * outputs)},
                                           {"num_group", FormatAttribute(groups)},
                                           {"adj", FormatAttribute(adj)},
                                           {"no_bias", "False"}}),
                 PlainDeconvolution(data, weight, bias, window, adj, groups)));
  }
}

TEST(Deconvolution, CutsToATargetOrKeepsTheStridedSize) {
  // The whole output is 1 10 102 20 200.
  const std::vector<Tensor> inputs = {FloatTensor({1, 1, 2}, {1, 2}),
                                      FloatTensor({1, 1, 3}, {1, 10, 100})};
  const auto gives = [&](const char* key, const char* value, const std::vector<float>& expected) {
    return Computes("Deconvolution", inputs,
                    {{"kernel", "3"}, {"stride", "2"}, {"num_filter", "1"}, {key, value}},
                    FloatTensor({1, 1, std::ssize(expected)}, expected));
  };
  EXPECT_TRUE(gives("target_shape", "4", {10, 102, 20, 200}));
  EXPECT_TRUE(gives("target_shape", "(0,0)", {1, 10, 102, 20, 200}));
  EXPECT_TRUE(gives("auto_pad", "same_upper", {1, 10, 102, 20}));
  EXPECT_TRUE(gives("auto_pad", "same_lower", {10, 102, 20, 200}));
  EXPECT_TRUE(FailsWith([&] { std::ignore = gives("target_shape", "6", {}); }, {"at most 5"}));
}

TEST(FullyConnected, MatchesPlainLoopsWithEveryEpilogue) {
  const PlainWindow point{{1}, {1}, {1}, {0}, {0}};
  const Tensor data = RandomFloats({3, 2, 5, 4}, 1);
  const Tensor bias = RandomFloats({21}, 3);
  for (const bool flatten : {true, false}) {
    const int64_t size = flatten ? 40 : 4;
    const Tensor weight = RandomFloats({21, size}, 2, -0.3F, 0.3F);
    const Tensor plain = PlainConvolution(data.Reshaped({data.size() / size, size, 1}),
                                          weight.Reshaped({21, size, 1}), bias, point, 1)
                             .Reshaped(flatten ? Shape{3, 21} : Shape{3, 2, 5, 21});
    for (const std::string& epilogue : kEpilogues) {
      std::vector<Tensor> inputs = {data, weight, bias};
      const Tensor expected = WithEpilogue(epilogue, plain, plain.rank() - 1, inputs);
      EXPECT_TRUE(Computes(
          "FullyConnected", inputs,
          {{"num_hidden", "21"}, {"flatten", FormatAttribute(flatten)}, {"epilogue", epilogue}},
          expected));
    }
  }
}

}  // namespace
}  // namespace octavo
