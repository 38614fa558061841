#include <cmath>

#include "api/builtin_operators.h"
#include "calibration/calibration_data.h"
#include "core/text.h"
#include "octavo/quantize.h"
#include "passes/fusion.h"
#include "quantizer/steps/bias_correction.h"
#include "quantizer/steps/equalization.h"
#include "quantizer/steps/gptq.h"
#include "quantizer/steps/gptq_rounding.h"
#include "support/models.h"
#include "support/networks.h"
#include "support/testing.h"

namespace octavo {
namespace {

/// What one step works on, with min/max ranges.
struct Bench {
  Bench(const Model& model, const Tensor& data) {
    for (int64_t i = 0; i < data.shape()[0]; ++i) samples.push_back({{data.Slice(i, i + 1)}});
    recipe.graph = std::make_shared<Graph>(Fuse(Fold(model.graph(), Operators()), Operators()));
    const auto statistics = std::make_shared<Statistics>(CollectStatistics(*recipe.graph, samples));
    recipe.ranges = std::make_shared<RangeChooser>(statistics, RangeSearch(), DType::kUInt8);
    quantizer.plan_options.input_shapes = InputShapes(*recipe.graph, samples[0]);
  }
  Model Int8() const { return Model(std::make_shared<Graph>(quantizer.Build(recipe).graph)); }

  std::vector<Sample> samples;
  Recipe recipe;
  Quantizer quantizer{.registry = &Operators()};
};

/// The largest difference between the two in a channel's mean.
double MeanError(const Tensor& actual, const Tensor& expected) {
  const int64_t channels = expected.shape()[1];
  const int64_t plane = expected.size() / expected.shape()[0] / channels;
  std::vector<double> sums(channels);
  for (int64_t i = 0; i < expected.size(); ++i) {
    sums[i / plane % channels] += actual.values<float>()[i] - expected.values<float>()[i];
  }
  double largest = 0;
  for (const double sum : sums) largest = std::max(largest, std::abs(sum));
  return largest * static_cast<double>(channels) / static_cast<double>(expected.size());
}

TEST(BiasCorrection, MatchesTheMeansAfterEachKindOfActivation) {
  Network network;
  Symbol x = Relu(network.Conv(Variable("data"), "conv0", 3, 8), "act0");
  x = LeakyReLU(network.Conv(x, "conv1", 8, 8), {.slope = 0.5, .name = "act1"});
  x = Relu(network.Conv(x, "conv2", 8, 8), "act2");
  const Model model = network.Finish(network.Dense(x, "fc0", 8 * 64, 4));
  const Tensor data = RandomFloats({24, 3, 8, 8}, 1, 2, 3);
  Bench bench(model, data);
  const Model before = bench.Int8();
  bench.recipe =
      BiasCorrector(*bench.recipe.graph, bench.samples).Correct(bench.quantizer, bench.recipe);
  for (const std::string name : {"act0_output", "act1_output", "act2_output", "fc0_output"}) {
    const Tensor expected = RunModel(model.WithOutputs({name}), data);
    EXPECT_LT(MeanError(RunModel(bench.Int8().WithOutputs({name}), data), expected),
              MeanError(RunModel(before.WithOutputs({name}), data), expected) / 3)
        << name;
  }
}

TEST(BiasCorrection, LeavesASteadyChannelUnderHalfAStepNearWhereItWas) {
  Network network;
  const Symbol x = Relu(network.Pointwise(Variable("data"), "conv0", {255, 0}, {0, 0.4F}), "relu0");
  const Model model = network.Finish(network.Pointwise(x, "conv1", {1, 1}, {}, 2));
  Bench bench(model, RandomFloats({8, 1, 8, 8}, 1, 0, 1));
  const Recipe corrected =
      BiasCorrector(*bench.recipe.graph, bench.samples).Correct(bench.quantizer, bench.recipe);
  EXPECT_NEAR(Floats(corrected.biases.at("conv0"))[1], 0.4, 0.5);
}

TEST(Gptq, BeatsRoundingToNearestWithinThePairRule) {
  // Two blocks of inputs that all follow one signal, and weights that sit at the pair limit.
  constexpr int64_t kInputs = kRoundingBlock + 70;
  constexpr int64_t kRows = 60;
  const Tensor weights = RandomFloats({3, kInputs / 9, 3, 3}, 1);
  const WeightPairing pairing{kInputs / 9};
  Patches patches{.rows = kRows, .zero_point = 20};
  const std::vector<float> noise = Floats(RandomFloats({kRows, kInputs}, 2, 0, 8));
  for (size_t i = 0; i < noise.size(); ++i) {
    const size_t patch = i / kInputs;
    patches.codes.push_back(static_cast<uint8_t>(static_cast<float>(patch * 4) + noise[i]));
  }

  const auto error = [&](const QuantizedWeights& rounded) {
    const std::vector<float> exact = Floats(weights);
    const std::vector<float> near = Floats(DequantizeWeights(rounded));
    double total = 0;
    for (int64_t pair = 0; pair < 3 * kRows; ++pair) {
      double sum = 0;
      for (int64_t i = 0; i < kInputs; ++i) {
        const int64_t weight = pair % 3 * kInputs + i;
        sum += (near[weight] - exact[weight]) *
               static_cast<float>(patches.codes[pair / 3 * kInputs + i] - 20);
      }
      total += sum * sum;
    }
    return total;
  };
  const QuantizedWeights compensated = RoundWithGptq(weights, pairing, patches);
  EXPECT_TRUE(ObeysPairRule(compensated.codes, pairing));
  EXPECT_LT(error(compensated), error(QuantizeWeights(weights, pairing)) / 20);
}

TEST(Gptq, GathersTheRightWindows) {
  // Each channel and each column has a level of its own, so windows in the wrong order would hurt.
  Tensor data = RandomFloats({12, 4, 9, 14}, 1, 0, 0.02F);
  const std::vector<float> gains = Floats(RandomFloats({12}, 2));
  for (int64_t i = 0; i < data.size(); ++i) {
    const int64_t channel = i / 126 % 4;
    data.values<float>()[i] +=
        gains[i / 504] * (channel == 1 ? -1.0F : 0.3F * channel) * (i % 2 == 0 ? 1 : -0.5F);
  }
  for (const int64_t groups : {1, 2, 4}) {
    Network network;
    network.params["conv0_weight"] = RandomFloats({16, 4 / groups, 3, 2}, 3);
    const Model model = network.Finish(Convolution(Variable("data"), {.kernel = {3, 2},
                                                                      .num_filter = 16,
                                                                      .stride = {1, 2},
                                                                      .dilate = {2, 3},
                                                                      .pad = {1, 0},
                                                                      .num_group = groups,
                                                                      .no_bias = true,
                                                                      .name = "conv0"}));
    Bench bench(model, data);
    const auto sqnr_with = [&](const QuantizedWeights& weights) {
      const Model rounded(model.symbol(), {{"conv0_weight", DequantizeWeights(weights)}});
      return SqnrDb(RunModel(rounded, data), RunModel(model, data));
    };
    EXPECT_GT(
        sqnr_with(GptqWeights(bench.quantizer.Build(bench.recipe), bench.samples).at("conv0")),
        sqnr_with(QuantizeWeights(network.params["conv0_weight"], {4 / groups})) + 2)
        << groups << " groups";
  }
}

TEST(Equalization, KeepTheFloatResultThroughEveryKindOfLink) {
  Network network;
  const Symbol stem = Relu(network.Conv(Variable("data"), "stem", 3, 8), "relu0");
  const Symbol sum = Relu(network.Conv(stem, "residual", 8, 8) + stem, "relu1");
  const Symbol clipped =
      Clip(network.Conv(sum, "depthwise", 8, 8, 3, 8), {.a_max = 6, .name = "clip0"});
  const Symbol normed = network.Norm(Pooling(sum, {.kernel = {3, 3}, .pad = {1, 1}}), "bn0",
                                     {1, -2, 0, 0.01F, 1, 1, 3, 0.1F}, std::vector(8, 0.01F));
  const Symbol squashed =
      Activation(network.Conv(stem, "gate", 8, 4), {.act_type = kSigmoid, .name = "sigmoid0"});
  const Symbol joined = Concat({clipped, normed, squashed}, {.name = "concat0"});
  const Symbol tapped = Relu(network.Conv(joined, "grouped", 20, 4, 3, 2), "relu2");
  const Symbol hidden = Relu(network.Conv(tapped, "last", 4, 4), "relu3");
  const Symbol outputs = Group({network.Dense(Flatten(hidden), "fc0", 256, 3), tapped});
  for (const std::string name : {"stem", "residual", "last"}) {
    for (const std::string part : {"_weight", "_bias"}) {
      Tensor quiet = network.params[name + part].Slice(1, 2);
      for (float& value : quiet.values<float>()) value = std::abs(value) / 200;
    }
  }
  const Model model = network.Finish(outputs);
  const Tensor data = Images(16, 1);
  const Bench bench(model, data);
  const ChannelFactors factors =
      FindChannelFactors(bench.quantizer.Plan(bench.recipe), *bench.recipe.ranges->statistics(),
                         bench.quantizer.plan_options.input_shapes);
  const Model scaled(std::make_shared<Graph>(
      ApplyChannelFactors(bench.quantizer.Plan(bench.recipe), factors, *bench.quantizer.registry)));

  EXPECT_FALSE(factors.contains("relu2_output"));
  EXPECT_EQ(factors.at("relu0_output"), factors.at("relu1_output"));
  for (const std::string name : {"relu0_output", "clip0_output", "bn0_output", "concat0_output",
                                 "relu3_output", "sigmoid0_output"}) {
    EXPECT_TRUE(factors.contains(name)) << name;
    EXPECT_TRUE(NearRelative(RunModel(scaled.WithOutputs({name}), data),
                             RunModel(model.WithOutputs({name}), data)))
        << name;
  }
  for (const size_t output : {0, 1}) {
    EXPECT_TRUE(NearRelative(RunModel(scaled, data, output), RunModel(model, data, output)));
  }
}

/// conv0, a transposed convolution and conv1, each with channels of unlike size.
Model Decoder(int64_t groups, const char* activation = "relu") {
  Network network;
  Symbol x = Relu(network.Conv(Variable("data"), "conv0", 3, 8), "act0");
  x = Call("Deconvolution", {x},
           {{"kernel", "(4, 3)"},
            {"stride", "(2, 2)"},
            {"pad", "(1, 0)"},
            {"num_filter", "8"},
            {"num_group", Cat(groups)}},
           {"up"});
  network.params["up_weight"] = RandomFloats({8, 8 / groups, 4, 3}, 7);
  x = Call("Activation", {x}, {{"act_type", activation}}, {"act1"});
  for (const char* name : {"conv0_weight", "conv0_bias"}) {
    Tensor quiet = network.params[name].Slice(1, 2);
    for (float& value : quiet.values<float>()) value = std::abs(value) / 50;
  }
  return network.Finish(network.Conv(x, "conv1", 8, 4));
}

TEST(Deconvolution, TakesEveryStep) {
  const Tensor data = Images(24, 1);
  for (const int64_t groups : {1, 2}) {
    const Model model = Decoder(groups);
    Bench bench(model, data);

    const ChannelFactors factors =
        FindChannelFactors(bench.quantizer.Plan(bench.recipe), *bench.recipe.ranges->statistics(),
                           bench.quantizer.plan_options.input_shapes);
    EXPECT_TRUE(factors.contains("act0_output") && factors.contains("act1_output"));
    const Model scaled(std::make_shared<Graph>(ApplyChannelFactors(
        bench.quantizer.Plan(bench.recipe), factors, *bench.quantizer.registry)));
    EXPECT_TRUE(NearRelative(RunModel(scaled, data), RunModel(model, data)));

    const Tensor expected = RunModel(model.WithOutputs({"act1_output"}), data);
    const WeightView view{.groups = groups, .inputs_first = true};
    const auto sqnr_with = [&](const QuantizedWeights& weights) {
      TensorMap params = model.params();
      params["up_weight"] = view.FromFilters(DequantizeWeights(weights));
      return SqnrDb(RunModel(Model(model.symbol(), params).WithOutputs({"act1_output"}), data),
                    expected);
    };
    EXPECT_GT(
        sqnr_with(GptqWeights(bench.quantizer.Build(bench.recipe), bench.samples).at("up")),
        sqnr_with(QuantizeWeights(view.ToFilters(model.params().at("up_weight")), {8 / groups})) +
            2);

    const auto mean_error = [&] {
      return MeanError(RunModel(bench.Int8().WithOutputs({"act1_output"}), data), expected);
    };
    const double before = mean_error();
    bench.recipe =
        BiasCorrector(*bench.recipe.graph, bench.samples).Correct(bench.quantizer, bench.recipe);
    EXPECT_TRUE(bench.recipe.biases.contains("up"));
    EXPECT_LT(mean_error(), before / 3);
  }
  const Model curved = QuantizeModel(Decoder(1, "tanh"), data, {.calib_mode = CalibMode::kNaive});
  EXPECT_TRUE(NodeFor(curved, "up").attributes.contains("__layer_range__"));
}

TEST(Auto, FindsChannelsOnTheLastAxis) {
  TensorMap params = {{"fc0_weight", RandomFloats({8, 6}, 1)},
                      {"fc1_weight", RandomFloats({4, 8}, 2)}};
  for (int64_t i = 0; i < 6; ++i) params["fc0_weight"].values<float>()[i] *= 300;
  for (int64_t i = 0; i < 4; ++i) params["fc1_weight"].values<float>()[8 * i] /= 300;
  const auto dense = [](const Symbol& x, int64_t outputs, const char* name) {
    return FullyConnected(x,
                          {.num_hidden = outputs, .no_bias = true, .flatten = false, .name = name});
  };
  // As many tokens as channels, so that only the axis tells them apart.
  const Symbol hidden = Relu(dense(Variable("data"), 8, "fc0"), "relu0");
  const Model model(dense(Call("transpose", {hidden}, {{"axes", "(1, 0, 2)"}}), 4, "fc1"), params);
  const Tensor data = RandomFloats({48, 8, 6}, 3);
  Bench bench(model, data);
  // These steps are for calibrated ranges, which a layer that rounds each token does not have.
  bench.quantizer.plan_options.per_token = false;
  const ChannelFactors factors =
      FindChannelFactors(bench.quantizer.Plan(bench.recipe), *bench.recipe.ranges->statistics(),
                         bench.quantizer.plan_options.input_shapes);
  EXPECT_EQ(factors.at("relu0_output").axis, 2);
  const Model scaled(std::make_shared<Graph>(
      ApplyChannelFactors(bench.quantizer.Plan(bench.recipe), factors, *bench.quantizer.registry)));
  for (const std::string name : {"relu0_output", "fc1_output"}) {
    EXPECT_TRUE(NearRelative(RunModel(scaled.WithOutputs({name}), data),
                             RunModel(model.WithOutputs({name}), data)));
  }
  EXPECT_EQ(BiasCorrector(*bench.recipe.graph, bench.samples)
                .Correct(bench.quantizer, bench.recipe)
                .biases.size(),
            2);

  const CalibrationData saved{
      .num_samples = 1, .statistics = *bench.recipe.ranges->statistics(), .kept = [&] {
        SampleReservoir kept(1 << 20);
        kept.Add(bench.samples[0]);
        return kept;
      }()};
  EXPECT_EQ(ParseCalibration(SerializeCalibration(saved)).statistics, saved.statistics);
}

TEST(Auto, RescuesChannelsOfUnlikeSizeAndTapsStayTrue) {
  Network network;
  const Symbol symbol = SmallClassifier(network);
  network.Inflate("conv2", "conv3", 5, 1000);
  const Model model = network.Finish(symbol);
  const Calibration calibration = Calibrate(model, Images(90, 1), {.threads = 1});
  const Model naive =
      QuantizeModel(model, calibration, {.calib_mode = CalibMode::kNaive, .threads = 1});
  const Model best = QuantizeModel(model, calibration, {.threads = 1});
  const Tensor fresh = Images(20, 2);
  EXPECT_LT(SqnrDb(RunModel(naive, fresh), RunModel(model, fresh)), 15);
  EXPECT_GT(SqnrDb(RunModel(best, fresh), RunModel(model, fresh)), 43);
  for (const std::string name : {"conv2_output", "relu2_output", "relu3_output", "pool0_output"}) {
    EXPECT_GT(SqnrDb(RunModel(best.WithOutputs({name}), fresh),
                     RunModel(model.WithOutputs({name}), fresh)),
              37)
        << name;
  }
}

TEST(Auto, KeepsAStepOnlyIfItHelps) {
  for (const QuantizedDType dtype : {QuantizedDType::kAuto, QuantizedDType::kInt8}) {
    const Report report = *ReportOf(
        QuantizeModel(SmallClassifier(), Images(60, 1), {.quantized_dtype = dtype, .threads = 1}));
    ASSERT_GE(report.steps.size(), 4);
    double best = report.steps[0].sqnr_db;
    for (const StepReport& step : std::span(report.steps).subspan(1)) {
      EXPECT_TRUE(!step.kept || step.sqnr_db > best) << step.name;
      if (step.kept) best = step.sqnr_db;
    }
    EXPECT_EQ(report.fidelity->sqnr_db, best);
    EXPECT_GT(best, report.steps[0].sqnr_db + 1);
    EXPECT_EQ(report.fidelity->samples, 20);
  }
}

TEST(Auto, CutsSamplesAlongTheAxisThatTheModelKeepsApart) {
  // Time comes first, and the layers see sums over it.
  const Symbol sums = Call("cumsum", {Variable("data")}, {{"axis", "0"}});
  const Model model = RandomModel(FullyConnected(sums, {.num_hidden = 4, .flatten = false}),
                                  {{"data", {20, 1, 6}}});
  const Tensor feed = RandomFloats({20, 30, 6}, 1, 0, 1);
  const Model int8 = QuantizeModel(model, feed);
  EXPECT_EQ(ReportOf(int8)->calibration_samples, 30);
  EXPECT_GT(SqnrDb(RunModel(int8, feed), RunModel(model, feed)), 57);
}

}  // namespace
}  // namespace octavo
