#include <algorithm>

#include "octavo/affine/observers.h"
#include "octavo/quantize.h"
#include "support/networks.h"
#include "support/testing.h"

namespace octavo {
namespace {

using Names = std::vector<std::string>;

Model Quantize(const Model& model, QuantizeOptions options) {
  options.threads = 1;
  return QuantizeModel(model, Images(30, 1), options);
}

double SqnrOnNewData(const Model& int8, const Model& model) {
  return SqnrDb(RunModel(int8, Images(20, 2)), RunModel(model, Images(20, 2)));
}

/// Five layers. Those listed read data with a common offset of 100, which their bias takes out
/// again. No scaling of channels can cure that.
Model WithSensitiveLayers(const std::vector<int>& sensitive) {
  Network network;
  Symbol x = Variable("data");
  for (int i = 0; i < 5; ++i) {
    x = network.Conv(x, "conv" + std::to_string(i), i == 0 ? 3 : 8, 8, 1);
    if (i < 4) x = LeakyReLU(x, {.slope = 0.5, .name = "act" + std::to_string(i)});
  }
  for (const int i : sensitive) {
    const std::string writer = "conv" + std::to_string(i - 1);
    const std::string reader = "conv" + std::to_string(i);
    for (float& bias : network.params[writer + "_bias"].values<float>()) bias += 100;
    const std::vector<float> weights = Floats(network.params[reader + "_weight"]);
    for (size_t k = 0; k < weights.size(); ++k) {
      network.params[reader + "_bias"].values<float>()[k / 8] -= 100 * weights[k];
    }
  }
  return network.Finish(x);
}

TEST(Options, AreCheckedBeforeAnyDataIsRead) {
  struct Untouched : DataSource {
    std::optional<Batch> Next() override {
      ADD_FAILURE() << "the data was read";
      return std::nullopt;
    }
  } data;
  const auto refuses = [&](const QuantizeOptions& options, const Names& pieces) {
    return FailsWith([&] { QuantizeModel(SmallClassifier(), data, options); }, pieces);
  };
  EXPECT_TRUE(refuses({.excluded_sym_names = {"conv_1"}}, {"'conv_1'", "'conv1'"}));
  EXPECT_TRUE(refuses({.exclude_after = {"relu1_outptu"}}, {"'relu1_output'"}));
  EXPECT_TRUE(refuses({.percentile = 0.9999}, {"percentile"}));
  EXPECT_TRUE(refuses({.budget = {.min_agreement = 95}}, {"min_agreement", "0 to 1"}));
  EXPECT_TRUE(refuses({.threads = -1}, {"threads"}));
  EXPECT_TRUE(FailsWith([] { ParseCalibMode("kl"); }, {"entropy", "'kl'"}));
  EXPECT_TRUE(FailsWith([] { QuantizeModel(SmallClassifier(), QuantizeOptions()); },
                        {"needs calibration data"}));
  EXPECT_TRUE(
      FailsWith([] { Quantize(Quantize(SmallClassifier(), {}), {}); }, {"quantized already"}));
}

TEST(Options, NoneNeedsNoData) {
  const Model int8 = QuantizeModel(SmallClassifier(), {.calib_mode = CalibMode::kNone});
  EXPECT_GT(SqnrOnNewData(int8, SmallClassifier()), 40);
  EXPECT_FALSE(ReportOf(int8)->fidelity);
  EXPECT_EQ(ReportOf(int8)->int8_share, 1);
}

TEST(Options, ExcludeAfterKeepsTheTailFloat) {
  EXPECT_EQ(FloatLayers(Quantize(SmallClassifier(), {.exclude_after = {"relu2_output"}})),
            (Names{"conv3", "fc0"}));
  const Model int8 = Quantize(SmallClassifier(), {.exclude_after = {"conv3"}});
  EXPECT_EQ(FloatLayers(int8), Names{"fc0"});
  EXPECT_EQ(LayerNamed(*ReportOf(int8), "pool0").reason, "it comes after 'conv3'");
}

TEST(Options, CalibLayerLeavesARangeToRunTime) {
  const Model int8 =
      Quantize(SmallClassifier(),
               {.calib_layer = [](const std::string& name) { return name != "relu2_output"; }});
  const Report report = *ReportOf(int8);
  EXPECT_FALSE(LayerNamed(report, "conv2").range);
  EXPECT_TRUE(LayerNamed(report, "conv1").range);
  EXPECT_GT(SqnrOnNewData(int8, SmallClassifier()), 39);
}

TEST(Options, AnObserverSeesEverySampleAndSetsTheScale) {
  struct Fixed : affine::Observer {
    void Observe(const Tensor& x) override { seen.push_back(x.Clone()); }
    std::vector<QuantParams> CalculateQParams() const override { return {{0.03125F, 100}}; }
    std::vector<Tensor> seen;
  };
  const auto fixed = std::make_shared<Fixed>();
  const Model model = SmallClassifier();
  const Model int8 = Quantize(
      model, {.observer = [&](const std::string& name) -> std::shared_ptr<affine::Observer> {
        if (name == "relu0_output") return fixed;
        return name == "data" ? nullptr : std::make_shared<affine::MinMaxObserver>();
      }});
  ASSERT_EQ(fixed->seen.size(), 30);
  EXPECT_TRUE(Near(fixed->seen[29],
                   RunModel(model.WithOutputs({"relu0_output"}), Images(30, 1).Slice(29, 30)),
                   1e-5));
  EXPECT_EQ(LayerNamed(*ReportOf(int8), "conv0").range, (Range{-100 / 32.0F, 155 / 32.0F}));
  EXPECT_GT(SqnrOnNewData(int8, model), 39);
}

TEST(Budget, KeepsOnlyThePlantedLayerFloat) {
  const Model model = WithSensitiveLayers({2});
  const Report before = *ReportOf(Quantize(model, {.calib_mode = CalibMode::kNaive}));
  ASSERT_LT(before.fidelity->sqnr_db, 22);
  EXPECT_NE(ToText(before).find("Most error from  'conv2'"), std::string::npos) << ToText(before);

  const Model tuned =
      Quantize(model, {.calib_mode = CalibMode::kNaive, .budget = {.min_sqnr = 28}});
  EXPECT_EQ(FloatLayers(tuned), Names{"conv2"});
  EXPECT_GT(SqnrOnNewData(tuned, model), 27);
  EXPECT_EQ(LayerNamed(*ReportOf(tuned), "conv2").reason, "it was kept float to meet the budget");
}

TEST(MixedPrecision, FindsThePlantedLayerWithoutABudgetAndSaysWhatItCosts) {
  const Model model = WithSensitiveLayers({2});
  const Model int8 = Quantize(model, {});
  EXPECT_EQ(FloatLayers(int8), Names{"conv2"});
  EXPECT_GT(SqnrOnNewData(int8, model), 27);
  const Report report = *ReportOf(int8);
  EXPECT_TRUE(LayerNamed(report, "conv2").reason.starts_with("auto kept it float"));
  const auto step = std::ranges::find(report.steps, "1 layer in float", &StepReport::name);
  ASSERT_NE(step, report.steps.end());
  EXPECT_GT(step->slowdown.value_or(0), 0);
  EXPECT_TRUE(SavedBytes(int8) == SavedBytes(Quantize(model, {.threads = 1})));
}

TEST(Budget, FindsTwoPlantedLayers) {
  const Model tuned = Quantize(WithSensitiveLayers({1, 4}), {.budget = {.min_sqnr = 28}});
  EXPECT_EQ(FloatLayers(tuned), (Names{"conv1", "conv4"}));
}

TEST(Budget, ThatIsMetChangesNothing) {
  EXPECT_TRUE(
      SavedBytes(Quantize(SmallClassifier(), {.budget = {.min_sqnr = 10, .min_agreement = 0.5}})) ==
      SavedBytes(Quantize(SmallClassifier(), {})));
}

TEST(Budget, ThatCannotBeMetGivesTheBestFound) {
  EXPECT_TRUE(FailsWith([] { Quantize(SmallClassifier(), {.budget = {.min_sqnr = 120}}); },
                        {"cannot be met", "best model found", " dB", "min_sqnr is 120"}));
}

TEST(Budget, GoesByTheUsersMetric) {
  const Model model = WithSensitiveLayers({3});
  const auto metric = [&](const Model& tried) {
    return std::min(SqnrOnNewData(tried, model), 40.0);
  };
  const Model tuned = Quantize(model, {.budget = {.max_accuracy_drop = 15}, .metric = metric});
  EXPECT_EQ(FloatLayers(tuned), Names{"conv3"});
}

TEST(Budget, GoesByLabels) {
  const Model model = WithSensitiveLayers({2});
  const Tensor pixels = RandomFloats({150, 3, 1, 1}, 1, -3, 3);
  const std::vector<float> scores = Floats(RunModel(model, pixels));
  std::vector<int64_t> labels;
  for (auto row = scores.begin(); row != scores.end(); row += 8)
    labels.push_back(std::max_element(row, row + 8) - row);
  const Batch batch{{{"", pixels}}, Tensor({150}, labels)};
  const auto top1 = [&](const Budget& budget) {
    ListSource calibration({batch});
    ListSource test({batch});
    const QuantizeOptions options{.calib_mode = CalibMode::kNaive, .budget = budget, .threads = 1};
    return EvaluateModel(QuantizeModel(model, calibration, options), test).accuracy->top1;
  };
  ASSERT_LT(top1({}), 0.96);
  EXPECT_GE(top1({.max_accuracy_drop = 0.04}), 0.96);
  EXPECT_TRUE(
      FailsWith([&] { QuantizeModel(model, pixels, {.budget = {.max_accuracy_drop = 0.04}}); },
                {"needs labels"}));
}

}  // namespace
}  // namespace octavo
