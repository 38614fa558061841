#include "octavo/calibration.h"

#include <stdexcept>

#include "calibration/calibration_data.h"
#include "core/bytes.h"
#include "core/file.h"
#include "core/hash.h"
#include "octavo/files.h"
#include "octavo/quantize.h"
#include "octavo/session.h"
#include "support/networks.h"
#include "support/testing.h"

namespace octavo {
namespace {

constexpr size_t kHeaderBytes = 12;

Calibration CalibrateOn(const Model& model, const std::vector<Tensor>& batches,
                        const CalibrateOptions& options = {.threads = 1}) {
  ListSource source(batches);
  return Calibrate(model, source, options);
}

Model Doubler() {
  Network network;
  return network.Finish(network.Pointwise(Variable("data"), "conv0", {2}));
}

TEST(Calibration, DoesNotDependOnOrderBatchingShardsOrThreads) {
  const Model model = SmallClassifier();
  const Tensor small = Images(14, 1);
  const Tensor large = Images(4, 2, 11);
  // Room for about half of them.
  const CalibrateOptions one{.max_sample_bytes = 9000, .threads = 1};
  const CalibrateOptions three{.max_sample_bytes = 9000, .threads = 3};
  const Calibration whole = CalibrateOn(model, {small, large}, one);
  EXPECT_EQ(whole.num_samples(), 18);
  EXPECT_LT(whole.data().kept.samples().size(), 12);

  std::vector<Tensor> reversed = {large.Slice(1, 4), small.Slice(0, 0)};
  for (int i = 14; i-- > 0;) reversed.push_back(small.Slice(i, i + 1));
  reversed.push_back(large.Slice(0, 1));
  EXPECT_TRUE(CalibrateOn(model, reversed, three).ToBytes() == whole.ToBytes());

  const Calibration first = CalibrateOn(model, {large, small.Slice(9, 14)}, one);
  const Calibration second =
      CalibrationFromBytes(CalibrateOn(model, {small.Slice(0, 9)}, one).ToBytes());
  EXPECT_TRUE(first.Merge(second).ToBytes() == whole.ToBytes());
  EXPECT_TRUE(second.Merge(first).ToBytes() == whole.ToBytes());
  EXPECT_TRUE(SavedBytes(QuantizeModel(model, whole, {.threads = 1})) ==
              SavedBytes(QuantizeModel(model, second.Merge(first), {.threads = 3})));
}

TEST(Calibration, KeepsTheSameSamplesOfUnlikeSizesInAnyOrder) {
  std::vector<Sample> samples;
  for (int i = 0; i < 40; ++i) samples.push_back({{RandomFloats({1, 1 + i * i % 50}, i)}});
  for (const uint64_t cap : {0, 300, 1000, 2500}) {
    SampleReservoir forward(cap);
    SampleReservoir backward(cap);
    for (size_t i = 0; i < samples.size(); ++i) {
      forward.Add(samples[i]);
      backward.Add(samples[samples.size() - 1 - i]);
    }
    ASSERT_EQ(forward.samples().size(), backward.samples().size());
    EXPECT_EQ(forward.samples().back().Hash(), backward.samples().back().Hash());
    EXPECT_EQ(forward.cutoff(), backward.cutoff());
  }
}

TEST(Calibration, StopsGrowing) {
  const auto size_after = [](int64_t samples) {
    return CalibrateOn(Doubler(), {RandomFloats({samples, 1, 16, 16}, 1)}).ToBytes().size();
  };
  EXPECT_EQ(size_after(600), size_after(3000));
}

TEST(Calibration, HoldsEveryValueOfTheUnfusedGraph) {
  Network network;
  const Model model =
      network.Finish(Relu(network.Pointwise(Variable("data"), "conv0", {2}), "relu0"));
  const std::map<std::string, Range> expected = {
      {"data", {-1, 3}}, {"conv0_output", {-2, 6}}, {"relu0_output", {0, 6}}};
  EXPECT_EQ(Calibrate(model, Tensor({2, 1, 1, 1}, std::vector<double>{-1, 3})).ranges(), expected);
}

TEST(Calibration, FillsAFixedBatch) {
  Network network;
  const Symbol data = Variable("data", {.shape = Shape{4, 3, 8, 8}});
  const Symbol rows = Reshape(network.Conv(data, "conv0", 3, 2), {.shape = {4, 128}});
  const Model model = network.Finish(network.Dense(rows, "fc0", 128, 5));
  const Tensor images = Images(7, 1);
  const Calibration calibration = CalibrateOn(model, {images.Slice(0, 4), images.Slice(4, 7)});
  EXPECT_EQ(calibration.num_samples(), 7);
  EXPECT_TRUE(calibration.ToBytes() == CalibrateOn(model, {images}).ToBytes());
  const Tensor batch = images.Slice(0, 4);
  EXPECT_GT(SqnrDb(RunModel(QuantizeModel(model, calibration), batch), RunModel(model, batch)), 42);
}

TEST(Calibration, TakesSeveralInputs) {
  Network network;
  const Symbol sum = network.Conv(Variable("left"), "conv0", 3, 4) +
                     network.Conv(Variable("right"), "conv1", 3, 4);
  const Model model = network.Finish(Call("broadcast_mul", {sum, Variable("gain")}));
  TensorMap inputs = {
      {"left", Images(9, 1)}, {"right", Images(9, 2)}, {"gain", RandomFloats({1, 4, 1, 1}, 3)}};
  ListSource source({Batch{inputs}});
  const Model int8 = QuantizeModel(model, source, {.threads = 1});
  EXPECT_GT(SqnrDb(Session(int8).Run(inputs)[0], Session(model).Run(inputs)[0]), 42);

  const auto calibrate = [&] {
    ListSource bad({Batch{inputs}});
    Calibrate(model, bad);
  };
  inputs["right"] = Images(8, 2);
  EXPECT_TRUE(FailsWith(calibrate, {"batch 0", "'left' has 9 samples", "'right' has 8"}));
  inputs.erase("right");
  EXPECT_TRUE(FailsWith(calibrate, {"batch 0", "'right' has no value"}));
}

TEST(Calibration, SaysWhatLooksWrongWithTheData) {
  const auto fails_on = [](const Shape& shape, const std::string& hint) {
    return FailsWith([&] { Calibrate(SmallClassifier(), RandomFloats(shape, 1)); },
                     {"'data'", hint});
  };
  EXPECT_TRUE(fails_on({5, 8, 8, 3}, "NHWC data"));
  EXPECT_TRUE(fails_on({3, 8, 8}, "lack the batch axis"));
  EXPECT_TRUE(fails_on({8, 8, 3}, "HWC image"));
  EXPECT_TRUE(fails_on({5, 1, 3, 8, 8}, "batch axis twice"));
  EXPECT_TRUE(fails_on({5, 4, 8, 8}, "conv0"));

  // This one would run, on scrambled pixels.
  Network network;
  const Model flat =
      network.Finish(network.Dense(Variable("data", {.shape = Shape{-1, 3, 8, 8}}), "fc0", 192, 2));
  EXPECT_TRUE(FailsWith([&] { Calibrate(flat, RandomFloats({5, 8, 8, 3}, 1)); }, {"NHWC data"}));
}

TEST(Calibration, LetsTheCallersExceptionsThrough) {
  struct Stop : std::runtime_error {
    Stop() : std::runtime_error("stop") {}
  };
  struct Failing : DataSource {
    std::optional<Batch> Next() override { throw Stop(); }
  } failing;
  EXPECT_THROW(QuantizeModel(SmallClassifier(), failing), Stop);
  for (const std::string_view stage : {"calibrating", "trying accuracy steps"}) {
    const auto progress = [&](std::string_view now, int64_t, int64_t) {
      if (now == stage) throw Stop();
    };
    EXPECT_THROW(
        QuantizeModel(SmallClassifier(), Images(6, 1), {.threads = 1, .progress = progress}), Stop);
  }
}

TEST(Calibration, BelongsToOneModelAndOnePreprocessing) {
  const auto noted = [](const std::string& text) {
    ListSource source({Images(2, 1)});
    source.notes = {{"crop", text}};
    return Calibrate(SmallClassifier(), source, {.threads = 1});
  };
  EXPECT_EQ(QuantizeModel(SmallClassifier(), noted("centre")).metadata().at("crop"), "centre");
  EXPECT_TRUE(
      FailsWith([&] { noted("centre").Merge(noted("left")); }, {"'crop'", "centre", "left"}));

  Network network;
  const Symbol symbol = SmallClassifier(network);
  network.params["conv2_bias"].values<float>()[0] += 1;
  const Model other = network.Finish(symbol);
  EXPECT_TRUE(FailsWith([&] { QuantizeModel(other, noted("")); }, {"another model"}));
  EXPECT_TRUE(
      FailsWith([&] { noted("").Merge(Calibrate(other, Images(1, 1))); }, {"different models"}));
}

TEST(Calibration, ServesAModelThatWasSavedAndLoaded) {
  std::vector<Model> models = {SmallClassifier()};
  for (const char* file : {"onnx/version-RFB-320.onnx", "onnx/mnist.onnx",
                           "checkpoints/mobileface-v3/MobileFace_Identification_V3-symbol.json"}) {
    if (!CorpusPath().empty()) models.push_back(Load(CorpusPath(file)));
  }
  for (const Model& model : models) {
    const CheckpointBytes saved = SaveToMemory(model);
    EXPECT_EQ(Fingerprint(LoadFromMemory(saved.graph, saved.params).graph()),
              Fingerprint(model.graph()));
  }
}

/// The calibration as another version of Octavo might have saved it.
Calibration Edited(const Calibration& calibration,
                   const std::function<void(CalibrationData&)>& edit) {
  CalibrationData data = calibration.data();
  edit(data);
  return CalibrationFromBytes(SerializeCalibration(data));
}

Tensor NaiveResult(const Calibration& calibration) {
  const QuantizeOptions options{.calib_mode = ParseCalibMode("minmax"), .threads = 1};
  return RunModel(QuantizeModel(SmallClassifier(), calibration, options), Images(4, 2));
}

TEST(Calibration, MakesUpForStatisticsThatAPassRenamed) {
  const Calibration whole = Calibrate(SmallClassifier(), Images(6, 1));
  for (const auto& [name, range] : whole.ranges()) {
    const Calibration lacking =
        Edited(whole, [&](CalibrationData& data) { data.statistics.erase(name); });
    EXPECT_EQ(Floats(NaiveResult(lacking)), Floats(NaiveResult(whole))) << name;
  }
}

TEST(Calibration, KeepsTheRangesOfAllSamplesWhenChannelsChange) {
  const Calibration few_kept = Calibrate(SmallClassifier(), Images(6, 1), {.max_sample_bytes = 1});
  const Calibration other_axis = Edited(few_kept, [](CalibrationData& data) {
    for (auto& [name, value] : data.statistics) value.channels.push_back(value.channels.back());
  });
  EXPECT_EQ(Floats(NaiveResult(other_axis)), Floats(NaiveResult(few_kept)));
}

TEST(Calibration, OutlivesAChangeOfImporterButNotOfWeights) {
  Network network;
  const Symbol symbol = SmallClassifier(network);
  network.params["conv2_bias"].values<float>()[0] += 1e-6F;
  const Model nudged = network.Finish(symbol);
  for (const size_t kept_bytes : {size_t{1}, size_t{1} << 20}) {
    const Calibration saved =
        Calibrate(SmallClassifier(), Images(6, 1), {.max_sample_bytes = kept_bytes});
    const Calibration reread = Edited(saved, [](CalibrationData& data) {
      ++data.fingerprint;
      ++data.parts->structure;
    });
    EXPECT_EQ(Floats(NaiveResult(reread)), Floats(NaiveResult(saved)));
    EXPECT_TRUE(FailsWith([&] { QuantizeModel(nudged, saved); }, {"another model"}));
    EXPECT_TRUE(FailsWith([&] { QuantizeModel(SmallClassifier().WithOutputs({"conv2"}), saved); },
                          {"another model"}));
  }
}

TEST(CalibrationFile, OfVersion1StillServes) {
  // Doubler, on the samples [-1, 0.5] and [0, 3].
  const std::string path = SourcePath("tests/data/format1.calib");
  const Calibration calibration = LoadCalibration(path);
  EXPECT_EQ(calibration.num_samples(), 2);
  EXPECT_EQ(calibration.ranges().at("conv0_output"), (Range{-2, 6}));
  const Tensor input({1, 1, 1, 1}, std::vector<float>{2.5});
  EXPECT_NEAR(Floats(RunModel(QuantizeModel(Doubler(), calibration), input))[0], 5, 0.02);

  const TemporaryFolder folder;
  calibration.Save(folder / "copy.calib");
  EXPECT_TRUE(ReadFile(folder / "copy.calib") == ReadFile(path));
}

TEST(CalibrationFile, IsRefusedIfCutChangedOrNewer) {
  const std::string bytes = ReadFile(SourcePath("tests/data/format1.calib"));
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_THROW(CalibrationFromBytes(bytes.substr(0, i)), Error);
    std::string changed = bytes;
    changed[i] ^= 1;
    EXPECT_THROW(CalibrationFromBytes(changed), Error);
  }
  std::string newer = bytes;
  newer[8] = 99;
  const TemporaryFolder folder;
  EXPECT_TRUE(FailsWith([&] { LoadCalibration(folder.Write("new.calib", newer)); },
                        {"new.calib", "version 99", "newer Octavo"}));
}

TEST(CalibrationFile, IsCheckedBeyondItsChecksum) {
  const std::string bytes = ReadFile(SourcePath("tests/data/format1.calib"));
  int refused = 0;
  for (size_t i = kHeaderBytes; i + sizeof(uint64_t) < bytes.size(); ++i) {
    std::string changed = bytes.substr(0, bytes.size() - sizeof(uint64_t));
    changed[i] = '\xFF';
    AppendBytes(changed, HashText(changed.substr(kHeaderBytes)));
    try {
      QuantizeModel(Doubler(), CalibrationFromBytes(changed),
                    {.calib_mode = CalibMode::kMse, .threads = 1});
    } catch (const Error&) {
      ++refused;
    }
  }
  // The rest are changes to figures, which may be anything.
  EXPECT_GT(refused, bytes.size() / 3);
}

}  // namespace
}  // namespace octavo
