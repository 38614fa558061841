#include <cfloat>
#include <cmath>
#include <numeric>

#include "affine/observers/encoding.h"
#include "affine/reference.h"
#include "core/parallel.h"
#include "support/targets.h"
#include "support/testing.h"

namespace octavo::affine {
namespace {

QuantParams Chosen(const ObserverOptions& options, const std::vector<float>& values) {
  MinMaxObserver observer(options);
  observer.Observe(Row(values));
  return observer.CalculateQParams().at(0);
}

double Total(const HistogramObserver& observer) {
  return std::accumulate(observer.histogram().begin(), observer.histogram().end(), 0.0);
}

TEST(Observer, SpreadsARangeByItsScheme) {
  constexpr auto kInt8 = DType::kInt8;
  constexpr auto kSymmetric = Scheme::kSymmetric;
  const std::vector<float> x = {-1, 4};
  EXPECT_EQ(Chosen({}, x), (QuantParams{5 / 255.0F, 51}));
  EXPECT_EQ(Chosen({.dtype = kInt8}, x), (QuantParams{5 / 255.0F, -77}));
  EXPECT_EQ(Chosen({.reduce_range = true}, x), (QuantParams{5 / 127.0F, 25}));
  EXPECT_EQ(Chosen({.dtype = kInt8, .reduce_range = true}, x), (QuantParams{5 / 127.0F, -39}));
  EXPECT_EQ(Chosen({.scheme = kSymmetric}, x), (QuantParams{4 / 127.5F, 128}));
  EXPECT_EQ(Chosen({kInt8, kSymmetric, true}, x), (QuantParams{4 / 63.5F, 0}));
  EXPECT_EQ(Chosen({.limits = Limits{0, 15}}, x), (QuantParams{5 / 15.0F, 3}));
  EXPECT_EQ(Chosen({.scheme = kSymmetric, .limits = Limits{0, 15}}, x), (QuantParams{4 / 7.5F, 7}));
  EXPECT_EQ(Chosen({}, {2, 4}), (QuantParams{4 / 255.0F, 0}));
  EXPECT_EQ(Chosen({.dtype = kInt8}, {0, 0}), (QuantParams{0x1p-23F, -128}));
  EXPECT_EQ(Chosen({}, {}), QuantParams{});
  EXPECT_FLOAT_EQ(Chosen({}, {-FLT_MAX, FLT_MAX}).scale, FLT_MAX / 127.5F);
  EXPECT_EQ(MinMaxObserver({.reduce_range = true, .limits = Limits{-7, 7}}).limits(),
            (Limits{-4, 3}));
}

TEST(Observer, RefusesBadOptions) {
  const auto refuses = [](const ObserverOptions& options, const std::string& cause) {
    return FailsWith([&] { MinMaxObserver{options}; }, {cause});
  };
  EXPECT_TRUE(refuses({.dtype = DType::kFloat32}, "uint8 or int8"));
  EXPECT_TRUE(refuses({.limits = Limits{1, 7}}, "must hold 0"));
  EXPECT_TRUE(refuses({.reduce_range = true, .limits = Limits{0, 1}}, "only one code"));
  EXPECT_TRUE(refuses({.eps = 0}, "eps"));
  EXPECT_TRUE(refuses({.scheme = Scheme::kSymmetric, .reduce_range = true}, "symmetric uint8"));
  EXPECT_TRUE(FailsWith([] { MovingAverageMinMaxObserver({}, 2); }, {"averaging_constant"}));
  EXPECT_TRUE(FailsWith([] { HistogramObserver({}, 0); }, {"bins"}));
}

TEST(MinMax, KeepsOrAveragesTheEnds) {
  MinMaxObserver running;
  MovingAverageMinMaxObserver averaging({}, 0.25);
  for (const Tensor& batch : {Row({1, 8}), Row({}), Row({-3, 4})}) {
    running.Observe(batch);
    averaging.Observe(batch);
  }
  EXPECT_EQ(running.ranges(), (std::vector<Range>{{-3, 8}}));
  EXPECT_EQ(averaging.ranges(), (std::vector<Range>{{0, 7}}));
}

TEST(MinMax, FindsTheEndsOfEachChannel) {
  const ThreadScope threads(2);
  const Tensor x = RandomFloats({41, 43, 47}, 1);
  for (const int axis : {0, 1, -1}) {
    std::vector<Range> expected(x.shape()[(axis + 3) % 3], {1, -1});
    for (int64_t i = 0; i < x.size(); ++i) {
      Range& range = expected[ChannelOf(i, x.shape(), axis)];
      range = Union(range, {x.values<float>()[i], x.values<float>()[i]});
    }
    ForEachTarget([&] {
      PerChannelMinMaxObserver observer({}, axis);
      observer.Observe(x);
      EXPECT_EQ(observer.ranges(), expected);
      EXPECT_EQ(observer.CalculateQParams().size(), expected.size());
    });
  }
}

TEST(MinMax, ARefusedBatchChangesNothing) {
  MovingAveragePerChannelMinMaxObserver observer({}, 0, 0.5);
  observer.Observe(Row({2, 4}));
  Tensor x(DType::kFloat32, {2, 50});
  x.values<float>()[60] = NAN;
  ForEachTarget([&] { EXPECT_TRUE(FailsWith([&] { observer.Observe(x); }, {"NaN"})); });
  EXPECT_TRUE(FailsWith([&] { observer.Observe(Row({1, INFINITY})); }, {"infinity"}));
  EXPECT_TRUE(FailsWith([&] { observer.Observe(Row({1, 2, 3})); }, {"3 channels", "had 2"}));
  observer.Observe(Row({4, 0}));
  EXPECT_EQ(observer.ranges(), (std::vector<Range>{{3, 3}, {2, 2}}));
}

TEST(Histogram, GrowsAndClipsAsPyTorchDoes) {
  HistogramObserver observer({}, 10);
  observer.Observe(Row({1, 2, 2, 3, 4, 5, 6}));
  observer.Observe(Row({4, 5, 5, 6, 7, 8}));
  EXPECT_EQ(observer.range(), (Range{1, 8}));
  EXPECT_EQ(observer.histogram(),
            (std::vector<double>{1, 1.625, 0.5625, 0.8125, 2, 2.375, 1.4375, 1.1875, 1, 1}));
  EXPECT_FLOAT_EQ(observer.CalculateQParams()[0].scale, 0.02862745F);
  EXPECT_EQ(observer.CalculateQParams()[0].zero_point, 0);
}

TEST(Histogram, BinsByMultiplyingFirst) {
  const ThreadScope threads(2);
  Tensor x = RandomFloats({140'003}, 1, 0, 100);
  for (float& value : x.values<float>()) value = std::round(value) * 0.07F - 3;
  const auto [low, high] = std::ranges::minmax(x.values<float>());
  std::vector<double> expected(100);
  for (const float value : x.values<float>()) {
    ++expected[std::min(static_cast<int>((value - low) * 100 / (high - low)), 99)];
  }
  ForEachTarget([&] {
    HistogramObserver observer({}, 100);
    observer.Observe(x);
    EXPECT_EQ(observer.histogram(), expected);
  });
}

TEST(Histogram, LosesNothingAfterAConstantBatchOrToOutliers) {
  HistogramObserver observer({}, 4);
  observer.Observe(Row({3, 3, 3}));
  EXPECT_EQ(observer.CalculateQParams()[0], (QuantParams{3 / 255.0F, 0}));
  observer.Observe(Row({0, 8}));
  EXPECT_EQ(observer.histogram(), (std::vector<double>{1, 3, 0, 1}));
  observer.Observe(Row({-FLT_MAX, FLT_MAX}));
  EXPECT_EQ(Total(observer), 7);
  EXPECT_EQ(observer.histogram().front(), 1);
  EXPECT_EQ(observer.histogram().back(), 1);
  EXPECT_TRUE(std::isfinite(observer.CalculateQParams()[0].scale));
}

TEST(Histogram, LeavesOutInfinitiesAndRefusesNaN) {
  ForEachTarget([] {
    HistogramObserver observer;
    observer.Observe(Row({INFINITY}));
    EXPECT_FALSE(observer.range());
    std::vector<float> values(40, 1);
    values[3] = -INFINITY;
    values[4] = 5;
    observer.Observe(Row(values));
    values[20] = NAN;
    EXPECT_TRUE(FailsWith([&] { observer.Observe(Row(values)); }, {"NaN"}));
    EXPECT_EQ(observer.range(), (Range{1, 5}));
    EXPECT_EQ(Total(observer), 39);
    EXPECT_EQ(observer.infinities(), 2);
  });
}

TEST(Histogram, ClipsAStraySample) {
  HistogramObserver observer;
  observer.Observe(RandomFloats({1'000'000}, 1, 0, 1));
  observer.Observe(Row({1.5}));
  EXPECT_NEAR(observer.CalculateQParams()[0].scale * 255, 1, 0.01);
}

TEST(Histogram, KeepsTheZeroPointWithinReducedLimits) {
  HistogramObserver observer({.scheme = Scheme::kSymmetric, .reduce_range = true});
  observer.Observe(Row({2}));
  EXPECT_EQ(observer.CalculateQParams()[0], (QuantParams{2 / 63.5F, 64}));
}

TEST(Recording, KeepsCopies) {
  RecordingObserver observer;
  Tensor x = Row({1});
  observer.Observe(x);
  x.values<float>()[0] = 2;
  observer.Observe(Row({}));
  ASSERT_EQ(observer.tensors().size(), 2);
  EXPECT_TRUE(SameBits(observer.tensors()[0], Row({1})));
  EXPECT_TRUE(FailsWith([&] { observer.CalculateQParams(); }, {"no scale"}));
}

TEST(ObservedEncoding, IsExplicitAndPerTensor) {
  MinMaxObserver observer({.dtype = DType::kInt8});
  observer.Observe(Row({-1, 4}));
  EXPECT_EQ(ObservedEncoding(observer).dtype, DType::kInt8);
  EXPECT_EQ(ObservedEncoding(observer).params(), (QuantParams{5 / 255.0F, -77}));
  EXPECT_TRUE(FailsWith([] { ObservedEncoding(PerChannelMinMaxObserver()); }, {"per-tensor"}));
  EXPECT_TRUE(FailsWith([] { ObservedEncoding(MinMaxObserver({.limits = Limits{0, 1023}})); },
                        {"do not fit uint8"}));
}

TEST(FakeQuantizeObject, ObservesThenQuantizesByItsSwitches) {
  FakeQuantize fake(std::make_shared<MinMaxObserver>(ObserverOptions{.limits = Limits{0, 4}}));
  EXPECT_EQ(Floats(fake(Row({2.9F, 8}))), (std::vector<float>{2, 8}));
  fake.EnableObserver(false);
  const Masked frozen = fake.WithMask(Row({3.1F, 16}));
  EXPECT_EQ(Floats(frozen.values), (std::vector<float>{4, 8}));
  EXPECT_EQ(Floats(frozen.mask), (std::vector<float>{1, 0}));
  fake.EnableObserver();
  fake.EnableFakeQuant(false);
  const Masked calibrating = fake.WithMask(Row({3.1F, 16}));
  EXPECT_EQ(Floats(calibrating.values), (std::vector<float>{3.1F, 16}));
  EXPECT_EQ(Floats(calibrating.mask), (std::vector<float>{1, 1}));
  EXPECT_EQ(Floats(fake.params().scale), std::vector<float>{4});
}

TEST(FakeQuantizeObject, StartsFromScaleOneForEveryChannel) {
  FakeQuantize fake(
      std::make_shared<PerChannelMinMaxObserver>(ObserverOptions{.limits = Limits{0, 2}}));
  const Tensor x({2, 2}, std::vector<float>{0.4F, 1, 3, 8});
  fake.EnableObserver(false);
  EXPECT_EQ(Floats(fake(x)), (std::vector<float>{0, 1, 2, 2}));
  fake.EnableObserver();
  EXPECT_EQ(Floats(fake(x)), (std::vector<float>{0.5, 1, 4, 8}));
}

}  // namespace
}  // namespace octavo::affine
