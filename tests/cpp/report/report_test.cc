#include "octavo/report.h"

#include <algorithm>
#include <cmath>

#include "core/file.h"
#include "octavo/evaluate.h"
#include "octavo/files.h"
#include "octavo/quantize.h"
#include "support/networks.h"
#include "support/testing.h"

namespace octavo {
namespace {

bool Holds(const std::string& text, const std::string& piece) {
  return text.find(piece) != std::string::npos;
}

Symbol Times(const Symbol& x, double factor, const std::string& name) {
  return Call("_mul_scalar", {x}, {{"scalar", std::to_string(factor)}}, {.name = name});
}

Symbol Plus(const Symbol& x, double term, const std::string& name) {
  return Call("_plus_scalar", {x}, {{"scalar", std::to_string(term)}}, {.name = name});
}

Evaluation Compare(const Symbol& tested, const Symbol& reference, const Tensor& data) {
  ListSource source({data});
  return EvaluateModel(Model(tested, {}), source,
                       {.reference = Model(reference, {}), .threads = 1});
}

TEST(Evaluate, CountsTop1AndTop5) {
  const std::vector<float> scores = {9, 8, 7, 6, 5, 4, 9, 8, 7, 6, 5, 4,
                                     9, 8, 7, 6, 5, 4, 1, 1, 1, 1, 1, 1};
  const auto evaluate = [&](const std::vector<float>& labels) {
    ListSource source({Batch{{{"", Tensor({4, 6}, scores)}}, Tensor({4}, labels)}});
    return EvaluateModel(Model(Softmax(Variable("data")), {}), source);
  };
  const Evaluation evaluation = evaluate({0, 4, 5, 1});
  EXPECT_EQ(evaluation.accuracy->top1, 0.25);
  EXPECT_EQ(evaluation.accuracy->top5, 0.75);
  EXPECT_EQ(ToText(evaluation), "Samples  4\nModel    top-1 25.00%, top-5 75.00%\n");
  EXPECT_TRUE(Holds(ToJson(evaluation), R"("accuracy":{"top1":0.25,"top5":0.75})"));
  EXPECT_TRUE(FailsWith([&] { evaluate({0, 6, 0, 0}); }, {"label 6", "6 classes"}));
  EXPECT_TRUE(FailsWith([&] { MissedLimits(evaluation, {.min_sqnr = 1}); }, {"reference"}));
}

TEST(Evaluate, LooksBeforeASoftmaxAndIgnoresAShiftOfAllLogits) {
  const Symbol x = Variable("data");
  const Symbol tested = SoftmaxOutput(Plus(Times(x, 1.1, "gain"), 5, "logits"));
  const Fidelity fidelity =
      *Compare(tested, SoftmaxOutput(Times(x, 1, "logits")), RandomFloats({7, 4}, 1)).fidelity;
  EXPECT_NEAR(fidelity.sqnr_db, 20, 1e-3);
  EXPECT_EQ(fidelity.agreement, 1);
  EXPECT_EQ(fidelity.outputs[0].name, "logits_output");
}

TEST(Evaluate, ScoresEachPartOfAFinalConcatAndGoesByTheWorst) {
  const Symbol x = Variable("data");
  const auto detector = [&](double box_gain, double score_gain) {
    const Symbol joined =
        Concat({Times(x, score_gain, "scores"), Times(x, box_gain, "boxes")}, {.dim = 2});
    return Call("_contrib_box_nms", {Reshape(joined, {.shape = {0, -1, 6}})});
  };
  const Evaluation evaluation =
      Compare(detector(646.4, 1.1), detector(640, 1), RandomFloats({3, 5, 3}, 1));
  ASSERT_EQ(evaluation.fidelity->outputs.size(), 2);
  EXPECT_NEAR(evaluation.fidelity->outputs[1].sqnr_db, 40, 1e-3);
  EXPECT_NEAR(evaluation.fidelity->sqnr_db, 20, 1e-3);
  const std::vector<std::string> misses = MissedLimits(evaluation, {.min_sqnr = 30});
  ASSERT_EQ(misses.size(), 1);
  EXPECT_TRUE(Holds(misses[0], "'scores_output'"));
  EXPECT_TRUE(
      FailsWith([&] { MissedLimits(evaluation, {.min_agreement = 0.5}); }, {"class scores"}));
}

TEST(Evaluate, GivesEmbeddingsACosine) {
  const Symbol x = Variable("data");
  const Tensor vectors({2, 2}, std::vector<float>{3, 4, 3, -4});
  const OutputScore score =
      Compare(Relu(x, "relu0"), Times(x, 1, "same"), vectors).fidelity->outputs[0];
  EXPECT_NEAR(*score.worst_cosine, 0.6, 1e-9);
  EXPECT_NEAR(*score.mean_cosine, 0.8, 1e-9);
  EXPECT_NEAR(score.sqnr_db, 10 * std::log10(50.0 / 16), 1e-9);
}

TEST(Report, SaysWhatWasDoneAndSurvivesSaving) {
  const Model model = SmallClassifier();
  const Tensor data = Images(8, 1);
  const Model int8 = QuantizeModel(
      model, data,
      {.calib_mode = CalibMode::kNaive, .excluded_sym_names = {"relu1"}, .threads = 1});
  const Report report = *ReportOf(int8);
  EXPECT_FALSE(ReportOf(model));
  EXPECT_TRUE(report.warnings.empty());
  EXPECT_DOUBLE_EQ(report.int8_share, 1 - 147456.0 / (27648 + 3 * 147456 + 160));
  EXPECT_FALSE(LayerNamed(report, "conv1").quantized);
  EXPECT_FALSE(LayerNamed(report, "conv1").reason.empty());
  EXPECT_EQ(LayerNamed(report, "fc0").dtype, DType::kFloat32);

  const LayerReport conv2 = LayerNamed(report, "conv2");
  const Tensor expected = RunModel(model.WithOutputs({"relu2_output"}), data);
  EXPECT_EQ(conv2.origins, (std::vector<std::string>{"conv2", "relu2"}));
  EXPECT_NEAR(conv2.range->max, std::ranges::max(Floats(expected)), 1e-5);
  EXPECT_EQ(conv2.clipped_share, 0);
  EXPECT_NEAR(*conv2.output_sqnr_db,
              SqnrDb(RunModel(int8.WithOutputs({"relu2_output"}), data), expected), 0.01);
  // Nothing comes before the first layer, and it writes float here.
  EXPECT_NEAR(*LayerNamed(report, "conv0").own_sqnr_db, *LayerNamed(report, "conv0").output_sqnr_db,
              0.01);

  ListSource source({data});
  EXPECT_NEAR(report.fidelity->sqnr_db,
              EvaluateModel(int8, source, {.reference = model}).fidelity->sqnr_db, 1e-3);
  const CheckpointBytes saved = SaveToMemory(int8);
  EXPECT_EQ(ToJson(*ReportOf(LoadFromMemory(saved.graph, saved.params))), ToJson(report));
  EXPECT_TRUE(FailsWith([&] { ReportOf(int8.WithMetadata("octavo.report", "{}")); },
                        {"report is damaged"}));
}

TEST(Report, WarnsOfABadModelAndNamesTheLayer) {
  Network network;
  const Symbol symbol = SmallClassifier(network);
  network.Inflate("conv0", "conv1", 3, 5000);
  const Report report = *ReportOf(QuantizeModel(network.Finish(symbol), Images(8, 1),
                                                {.calib_mode = CalibMode::kNaive, .threads = 1}));
  ASSERT_EQ(report.warnings.size(), 1);
  EXPECT_TRUE(Holds(report.warnings[0], "added by 'conv1'")) << report.warnings[0];
  EXPECT_TRUE(Holds(report.warnings[0], "calib_mode \"auto\""));
}

TEST(Report, KeepsNamesAsText) {
  Network network;
  const std::string name = "</script><img src='x'>\"&\x1B[31m\xFF";
  const Model model = network.Finish(network.Conv(Variable("data"), name, 3, 4));
  const Report report = *ReportOf(QuantizeModel(model, Images(4, 1), {.threads = 1}));
  const TemporaryFolder folder;
  for (const std::string file : {"report.html", "report.json", "report.txt"}) {
    SaveReport(report, folder / file);
    EXPECT_EQ(ReadFile(folder / file).find_first_of("\x1B\xFF"), std::string::npos) << file;
  }
  const std::string html = ReadFile(folder / "report.html");
  EXPECT_FALSE(Holds(html, "<img"));
  EXPECT_TRUE(Holds(html, "&#60;/script&#62;&#60;img src=&#39;x&#39;&#62;&#34;&#38;"));
  EXPECT_TRUE(Holds(ReadFile(folder / "report.json"), R"(<img src='x'>\"&\u001b[31m)"));
}

}  // namespace
}  // namespace octavo
