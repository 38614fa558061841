// Faults that other quantizers have had, each cut down to the smallest input that shows it.

#include <cmath>
#include <limits>

#include "octavo/files.h"
#include "octavo/quantize.h"
#include "support/networks.h"
#include "support/testing.h"

namespace octavo {
namespace {

/// One sample of one channel.
Tensor Row(const std::vector<float>& values) { return {{1, 1, 1, std::ssize(values)}, values}; }

/// Samples that each run evenly from `low` to `high`, in orders of their own.
Tensor Ramps(float low, float high, int64_t channels = 1) {
  constexpr int64_t kSamples = 6;
  constexpr int64_t kLength = 1024;
  Tensor ramps(DType::kFloat32, {kSamples, channels, 1, kLength});
  for (int64_t i = 0; i < ramps.size(); ++i) {
    const int64_t place = (i + i / kLength * 37) % kLength;
    ramps.values<float>()[i] = low + (high - low) * static_cast<float>(place) / (kLength - 1);
  }
  return ramps;
}

class Faults : public testing::TestWithParam<CalibMode> {
 protected:
  Model Quantize(const Model& model, const std::vector<Tensor>& batches) const {
    ListSource source(batches);
    return QuantizeModel(model, source,
                         {.calib_mode = GetParam(), .quantized_dtype = dtype_, .threads = 1});
  }

  /// In float, in INT8, and through each saved form.
  void Expect(const Symbol& symbol, const std::vector<Tensor>& batches, const Tensor& input,
              const std::vector<float>& right, double tolerance, size_t output = 0) const {
    const Model model = network_.Finish(symbol);
    const Model int8 = Quantize(model, batches);
    EXPECT_EQ(FloatLayers(int8), std::vector<std::string>());
    const TemporaryFolder folder;
    const std::map<std::string, Model> forms = {
        {"float", model},
        {"INT8", int8},
        {"checkpoint", Load(Save(int8, folder / "int8-symbol.json")[0])},
        {"ONNX", Load(Save(int8, folder / "int8.onnx")[0])}};
    for (const auto& [name, form] : forms) {
      const Tensor actual = RunModel(form, input, output);
      EXPECT_TRUE(Near(actual, Tensor(actual.shape(), right), tolerance)) << name;
    }
  }

  Symbol Identity() { return network_.Pointwise(data_, "conv0", {1}); }

  Network network_;
  Symbol data_ = Variable("data");
  QuantizedDType dtype_ = QuantizedDType::kAuto;
};

TEST_P(Faults, SixteenBitSaturation) {
  const Tensor ones({1, 2, 1, 1}, std::vector<float>{1, 1});
  Expect(network_.Pointwise(data_, "conv0", {1, 1}, {}, 2), {Ramps(0, 1, 2)}, ones, {2}, 0.03);
}

TEST_P(Faults, DeadChannel) {
  const Symbol dead = network_.Pointwise(data_, "conv0", {1, 1e-9F, 0}, {0, 5, -3});
  Expect(dead, {Ramps(0, 1)}, Row({1}), {1, 5, -3}, 0.05);
  Expect(network_.Pointwise(dead, "conv1", {1, 1, 1}, {}, 3), {Ramps(0, 1)}, Row({1}), {3}, 0.1);
}

TEST_P(Faults, SignOfGamma) {
  const Symbol scaled =
      network_.Norm(network_.Pointwise(data_, "conv0", {1, 1, 1}), "bn0", {-2, 0, 1}, {0, 3, 0});
  Expect(Pooling(scaled, {.kernel = {1, 2}}), {Ramps(0, 2)}, Row({1, 2}), {-2, 3, 2}, 0.08);
}

TEST_P(Faults, BiasUnderFolding) {
  Expect(network_.Norm(network_.Pointwise(data_, "conv0", {1}, {2}), "bn0", {3}, {1}),
         {Ramps(0, 1)}, Row({1}), {10}, 0.08);
}

TEST_P(Faults, SharedWeight) {
  const Symbol weight = Variable("weight");
  network_.params["weight"] = Tensor({1, 1, 1, 1}, std::vector<float>{2});
  const auto conv = [&] {
    return Convolution(data_,
                       {.kernel = {1, 1}, .num_filter = 1, .no_bias = true, .weight = weight});
  };
  const Symbol both = Group({network_.Norm(conv(), "bn0", {3}, {0}), conv()});
  Expect(both, {Ramps(0, 1)}, Row({1}), {6}, 0.08, 0);
  Expect(both, {Ramps(0, 1)}, Row({1}), {2}, 0.03, 1);
}

TEST_P(Faults, DroppedActivation) {
  dtype_ = QuantizedDType::kInt8;
  Expect(Relu(Identity(), "relu0"), {Ramps(-1, 1)}, Row({-1, 1}), {0, 1}, 0.02);
}

TEST_P(Faults, OneScaleForUnlikeOutputs) {
  const Symbol both = Concat({network_.Pointwise(data_, "boxes", {640}), Identity()});
  const Model int8 = Quantize(network_.Finish(both), {Ramps(0, 1)});
  EXPECT_NEAR(Floats(RunModel(int8, Row({0.9F})))[1], 0.9, 0.01);
  Expect(both, {Ramps(0, 1)}, Row({0.9F}), {576, 0.9F}, 5);
}

TEST_P(Faults, OffsetInsideTheGraph) {
  const Symbol centred = Call("_minus_scalar", {data_}, {{"scalar", "1000"}});
  Expect(network_.Pointwise(centred, "conv0", {1}), {Ramps(1000, 1001)}, Row({1000.25F}), {0.25F},
         0.01);
}

TEST_P(Faults, OutputThatIsAlsoUsedInside) {
  const Symbol inner = Identity();
  const Symbol both = Group({inner, network_.Pointwise(Relu(inner, "relu0"), "conv1", {3})});
  Expect(both, {Ramps(-1, 1)}, Row({-0.5, 0.5}), {-0.5, 0.5}, 0.02, 0);
  Expect(both, {Ramps(-1, 1)}, Row({-0.5, 0.5}), {0, 1.5}, 0.05, 1);
}

TEST_P(Faults, ResidualBeforeItsActivation) {
  const Symbol a = Identity();
  Expect(network_.Pointwise(Relu(a, "relu0"), "conv1", {2}) + a, {Ramps(-1, 1)}, Row({-0.5, 0.5}),
         {-0.5, 1.5}, 0.05);
}

TEST_P(Faults, EmptyFirstBatches) {
  Expect(Identity(), {Ramps(0, 0), Ramps(0, 0), Ramps(0, 1)}, Row({0.9F}), {0.9F}, 0.01);
  Expect(Identity(), {Row({0, 0}), Row({0, 0}), Row({0, 1})}, Row({0.9F}), {0.9F}, 0.01);
}

TEST_P(Faults, GrowingRange) {
  const std::vector<Tensor> batches = {Ramps(0, 1e-6F), Ramps(0, 1000)};
  Expect(Identity(), batches, Row({900}), {900}, 8);
  Expect(Identity(), {Row({0, 1e-6F}), Row({0, 1000})}, Row({900}), {900}, 8);
  ListSource source(batches);
  EXPECT_LT(Calibrate(network_.Finish(Identity()), source).ToBytes().size(), 1'000'000);
}

TEST_P(Faults, ConstantData) {
  const Symbol chain = network_.Pointwise(Identity(), "conv1", {2}, {1});
  Expect(chain, {Ramps(0, 0)}, Row({0}), {1}, 0.01);
  Expect(chain, {Row({5})}, Row({5}), {11}, 0.1);
  EXPECT_FALSE(ReportOf(Quantize(network_.Finish(chain), {Ramps(0, 0)}))->warnings.empty() &&
               GetParam() != CalibMode::kNone);
}

TEST_P(Faults, MixedSizes) {
  const Model model = SmallClassifier();
  const Model int8 = Quantize(model, {Images(6, 1, 5), Images(5, 2, 12), Images(7, 3, 8)});
  EXPECT_GT(SqnrDb(RunModel(int8, Images(4, 4, 9)), RunModel(model, Images(4, 4, 9))), 40);
}

TEST_P(Faults, DataThatIsNotFiniteOrNotThere) {
  const Model model = network_.Finish(Identity());
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(FailsWith([&] { Quantize(model, {Row({1}), Row({1, NAN, 2})}); },
                        {"'data'", "batch 1", "NaN"}));
  EXPECT_TRUE(
      FailsWith([&] { Quantize(model, {Row({1, infinity})}); }, {"'data'", "batch 0", "infinity"}));
  EXPECT_TRUE(FailsWith([&] { Quantize(model, {}); }, {"'data'", "no samples"}));

  const Model logarithm = network_.Finish(Call("log", {Identity()}, {}, {.name = "log0"}));
  EXPECT_TRUE(FailsWith([&] { Quantize(logarithm, {Row({1}), Row({2}), Row({0}), Row({-1})}); },
                        {"'log0_output'", "batch 2"}));
}

INSTANTIATE_TEST_SUITE_P(EveryMode, Faults,
                         testing::Values(CalibMode::kAuto, CalibMode::kNone, CalibMode::kNaive,
                                         CalibMode::kEntropy, CalibMode::kPercentile,
                                         CalibMode::kMse),
                         [](const auto& info) { return ToString(info.param); });

}  // namespace
}  // namespace octavo
