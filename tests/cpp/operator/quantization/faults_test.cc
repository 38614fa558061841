// Faults that other quantizers have had, each on the smallest input that shows it.

#include <algorithm>

#include "octavo/ops.h"
#include "octavo/quantize.h"
#include "operator/quantization/harness.h"

namespace octavo {
namespace {

Tensor Values(const Shape& shape, const std::vector<float>& values) { return {shape, values}; }
Tensor Pixel(const std::vector<float>& channels) {
  return Values({1, std::ssize(channels), 1, 1}, channels);
}
Tensor Row(const std::vector<float>& values) {
  return Values({1, 1, 1, std::ssize(values)}, values);
}
Tensor Filters(const std::vector<float>& weights) {
  return Values({std::ssize(weights), 1, 1, 1}, weights);
}
Tensor List(const std::vector<float>& values) { return Values({std::ssize(values)}, values); }

Symbol Conv(const Symbol& x, const Symbol& weight, int64_t filters = 1, const Symbol& bias = {}) {
  return Convolution(x, {.kernel = {1, 1},
                         .num_filter = filters,
                         .no_bias = bias.size() == 0,
                         .weight = weight,
                         .bias = bias});
}

/// Mean 0 and variance 1.
Symbol PlainNorm(const Symbol& x, TensorMap& params, const std::vector<float>& gamma,
                 const std::vector<float>& beta) {
  params.insert({{"bn_gamma", List(gamma)},
                 {"bn_beta", List(beta)},
                 {"bn_moving_mean", List(std::vector<float>(gamma.size(), 0))},
                 {"bn_moving_var", List(std::vector<float>(gamma.size(), 1))}});
  return BatchNorm(x, {.eps = 0, .fix_gamma = false, .name = "bn"});
}

/// Calibrates on the input itself, in each type and on each kind of kernel. The outputs may be off
/// by two int8 steps of the largest.
void ExpectInt8Gives(const Symbol& net, const TensorMap& params, const Tensor& input,
                     const std::vector<float>& expected,
                     const std::string& through = "quantized_conv") {
  for (const QuantizedDType dtype : {QuantizedDType::kUInt8, QuantizedDType::kInt8}) {
    const Model int8 =
        QuantizeModel(Model(net, params), input,
                      {.calib_mode = CalibMode::kNaive, .quantized_dtype = dtype, .threads = 1});
    EXPECT_GT(std::ranges::count(int8.Nodes(), through, &NodeSummary::op), 0) << through;
    for (const Kernels kernels : {Kernels::kFastest, Kernels::kOneDnn}) {
      std::vector<float> actual;
      for (const Tensor& output : Session(int8, {.threads = 1, .kernels = kernels}).Run(input)) {
        for (const float value : Floats(output)) actual.push_back(value);
      }
      EXPECT_TRUE(NearRelative(List(actual), List(expected), 2.0 / 127));
    }
  }
}

const Symbol kData = Variable("data");
const Symbol kWeight = Variable("w");

TEST(Faults, SixteenBitSaturation) {
  ExpectInt8Gives(Conv(kData, kWeight), {{"w", Pixel({1, 1})}}, Pixel({1, 1}), {2});
  ExpectInt8Gives(FullyConnected(kData, {.num_hidden = 1, .no_bias = true, .weight = kWeight}),
                  {{"w", Values({1, 2}, {1, 1})}}, Values({1, 2}, {1, 1}), {2},
                  "quantized_fully_connected");
}

TEST(Faults, HalvedWeights) {
  const Tensor ones({1, 3, 5, 5}, std::vector<int8_t>(75, 1));
  const NodeUnderTest node =
      NodeUnderTest("quantized_conv",
                    {{"kernel", "(5, 5)"}, {"num_filter", "1"}, {"no_bias", "True"}})
          .Data(Codes{ones, {-127, 127}})
          .Parameter(ones)
          .Ranges({-127}, {127});
  for (const Mode& mode : kModes) {
    EXPECT_EQ(Floats(node.Run(mode).output.data), std::vector<float>{75});
    EXPECT_EQ(Floats(node.With(Calibrated(kS8, {-127, 127})).Run(mode).output.data),
              std::vector<float>{75});
  }
}

TEST(Faults, DeadChannel) {
  const TensorMap params = {{"w", Filters({1, 1e-9F, 0})}, {"b", List({0, 5, -3})}};
  const Symbol conv = Conv(kData, kWeight, 3, Variable("b"));
  ExpectInt8Gives(conv, params, Pixel({1}), {1, 5, -3});
  ExpectInt8Gives(Pooling(conv, {.kernel = {1, 2}}), params, Row({1, 1}), {1, 5, -3},
                  "quantized_pooling");
}

TEST(Faults, BiasTooLargeForTheInt32OfItsSums) {
  const Outcome outcome = NodeUnderTest("quantized_fully_connected", {{"num_hidden", "1"}})
                              .Data(Codes::Random(kU8, {1, 1}, {0, 1}))
                              .Parameter(Tensor(kS8, {1, 1}))
                              .Parameter(List({5}))
                              .Ranges({0}, {0})
                              .Run();
  EXPECT_TRUE(NearRelative(outcome.output.reals(), Values({1, 1}, {5}), 1e-6));
}

TEST(Faults, SignOfGamma) {
  TensorMap params = {{"w", Filters({1, 1, 1})}};
  const Symbol norm = PlainNorm(Conv(kData, kWeight, 3), params, {-2, 0, 1}, {0, 3, 0});
  ExpectInt8Gives(Pooling(norm, {.kernel = {1, 2}}), params, Row({1, 2}), {-2, 3, 2},
                  "quantized_pooling");
}

TEST(Faults, BiasUnderFolding) {
  TensorMap params = {{"w", Filters({1})}, {"b", List({2})}};
  const Symbol net = PlainNorm(Conv(kData, kWeight, 1, Variable("b")), params, {3}, {1});
  ExpectInt8Gives(net, params, Pixel({1}), {10});
}

TEST(Faults, SharedWeight) {
  TensorMap params = {{"w", Filters({2})}};
  const Symbol net =
      Group({PlainNorm(Conv(kData, kWeight), params, {3}, {0}), Conv(kData, kWeight)});
  ExpectInt8Gives(net, params, Pixel({1}), {6, 2});
}

TEST(Faults, DroppedActivation) {
  const Symbol relu = Activation(Conv(kData, kWeight));
  ExpectInt8Gives(relu, {{"w", Filters({1})}}, Row({-1, 1}), {0, 1});
  ExpectInt8Gives(Conv(relu, kWeight), {{"w", Filters({1})}}, Row({-1, 1}), {0, 1});
}

TEST(Faults, OneScaleForUnlikeOutputs) {
  const Symbol net = Concat({Conv(kData, kWeight), Conv(kData, Variable("v"))});
  const Model int8 = QuantizeModel(Model(net, {{"w", Filters({640})}, {"v", Filters({1})}}),
                                   Row({0, 1}), {.calib_mode = CalibMode::kNaive, .threads = 1});
  EXPECT_NEAR(Floats(Session(int8, {.threads = 1}).Run(Row({0.9F}))[0])[1], 0.9, 1.0 / 255);
}

TEST(Faults, OverhangInAnAverage) {
  const Symbol net =
      Pooling(Conv(kData, kWeight),
              {.kernel = {1, 2}, .pool_type = kAvg, .stride = {1, 2}, .convention = kFull});
  ExpectInt8Gives(net, {{"w", Filters({1})}}, Row({1, 2, 3}), {1.5, 3}, "quantized_pooling");
}

TEST(Faults, FullAgainstValid) {
  const Tensor input = Values({1, 1, 4, 4}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
  const auto pooled = [](PoolingConvention convention) {
    return Pooling(Conv(kData, kWeight),
                   {.kernel = {3, 3}, .stride = {2, 2}, .convention = convention});
  };
  ExpectInt8Gives(pooled(kFull), {{"w", Filters({1})}}, input, {10, 11, 14, 15},
                  "quantized_pooling");
  ExpectInt8Gives(pooled(kValid), {{"w", Filters({1})}}, input, {10}, "quantized_pooling");
}

TEST(Faults, FixGamma) {
  const Symbol net = BatchNorm(Pooling(Conv(kData, kWeight), {.kernel = {1, 2}}), {.name = "bn"});
  const TensorMap params = {{"w", Filters({1})},
                            {"bn_gamma", List({5})},
                            {"bn_beta", List({0})},
                            {"bn_moving_mean", List({0})},
                            {"bn_moving_var", List({0.999F})}};
  ExpectInt8Gives(net, params, Row({2, 2}), {2}, "quantized_batch_norm");
}

TEST(Faults, AxisOfPrelu) {
  const Symbol net =
      LeakyReLU(Conv(kData, kWeight, 2), {.act_type = kPrelu, .gamma = Variable("slopes")});
  ExpectInt8Gives(net, {{"w", Filters({1, 1})}, {"slopes", List({0.1F, 0.5F})}}, Row({-1, -1}),
                  {-0.1F, -0.1F, -0.5F, -0.5F});
}

TEST(Faults, FusingAResidual) {
  const Symbol a = Conv(kData, kWeight);
  ExpectInt8Gives(Conv(Activation(a), Variable("v")) + a,
                  {{"w", Filters({1})}, {"v", Filters({2})}}, Row({-1, 1}), {-1, 3});
}

TEST(Faults, AnAddendThatIsAlsoTheSourceOrIsReadLater) {
  const Symbol a = Conv(kData, kWeight);
  const Symbol b = Conv(a, kWeight) + a;
  ExpectInt8Gives(Conv(Conv(b, kWeight) + a, kWeight), {{"w", Filters({1})}}, Row({-1, 0.5, 1}),
                  {-3, 1.5, 3});
}

}  // namespace
}  // namespace octavo
