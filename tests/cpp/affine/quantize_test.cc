#include <algorithm>
#include <cmath>

#include "affine/reference.h"
#include "support/targets.h"
#include "support/testing.h"

namespace octavo::affine {
namespace {

TEST(Quantize, RoundsBeforeAddingAWholeZeroPoint) {
  const QuantizedTensor q = Quantize(Row({0.5, 1.5, 2.5, INFINITY, -INFINITY, NAN}),
                                     QParams::PerTensor(1, 1), DType::kInt8);
  EXPECT_EQ(q.codes.dtype(), DType::kInt8);
  EXPECT_EQ(Floats(q.codes), (std::vector<float>{1, 3, 3, 127, -128, -128}));
  EXPECT_EQ(Floats(Dequantize(q)), (std::vector<float>{0, 2, 2, 126, -129, -129}));
}

TEST(Quantize, AddsAFloatZeroPointBeforeRounding) {
  const Tensor x({2, 2}, std::vector<float>{0.5, 1, 1.5, 600});
  const QuantizedTensor q = Quantize(x, {Row({1, 2}), Row({1, 0.25}), 1}, DType::kUInt8);
  EXPECT_EQ(Floats(q.codes), (std::vector<float>{2, 1, 2, 255}));
  EXPECT_EQ(Floats(Dequantize(q)), (std::vector<float>{1, 1.5, 1, 509.5}));
}

TEST(Quantize, ThenDequantizeIsFakeQuantization) {
  const Shape shape = {3, 5, 37};
  for (const std::optional<int> axis : {std::optional<int>(), {0}, {1}, {2}}) {
    for (const DType dtype : {DType::kUInt8, DType::kInt8}) {
      const Limits limits = dtype == DType::kInt8 ? Limits{-128, 127} : Limits{0, 255};
      const QParams params = RandomParams(shape, axis, limits, /*fractional=*/false);
      const Tensor x = NearTies(shape, params, limits);
      const Tensor expected = ReferenceFakeQuantize(x, params, limits).values;
      ForEachTarget(
          [&] { EXPECT_TRUE(SameBits(Dequantize(Quantize(x, params, dtype)), expected)); });
    }
  }
}

TEST(Dequantize, KeepsFloat64ScalesOfChannels) {
  const Tensor codes({1, 1}, std::vector<uint8_t>{9});
  QParams params{Tensor({1}, std::vector{0.1}), Tensor({1}, std::vector{0})};
  EXPECT_EQ(Floats(Dequantize({codes, params}))[0], 9 * 0.1F);
  params.axis = 0;
  EXPECT_EQ(Floats(Dequantize({codes, params}))[0], 0.9F);
}

TEST(Quantize, RefusesBadArguments) {
  const QParams unit = QParams::PerTensor(1, 0);
  const Tensor x = Row({1});
  EXPECT_TRUE(FailsWith([&] { Quantize(x.As(DType::kFloat64), unit, DType::kInt8); }, {"float64"}));
  EXPECT_TRUE(FailsWith([&] { Quantize(x, unit, DType::kInt32); }, {"uint8 or int8"}));
  EXPECT_TRUE(FailsWith([&] { Quantize(x, QParams::PerTensor(1, 128), DType::kInt8); }, {"128"}));
  EXPECT_TRUE(FailsWith([&] { Quantize(x, {x, Row({300})}, DType::kUInt8); }, {"300"}));
  EXPECT_TRUE(FailsWith([&] { Dequantize({x, unit}); }, {"uint8 or int8"}));
}

BatchNormLayer RandomLayer(int64_t channels) {
  return {RandomFloats({channels}, 1, -2, 2), RandomFloats({channels}, 2),
          RandomFloats({channels}, 3), RandomFloats({channels}, 4, 0.5, 2)};
}

Tensor FloatBatchNorm(const BatchNormLayer& layer, const Tensor& x) {
  Tensor y = x.Clone();
  for (int64_t i = 0; i < y.size(); ++i) {
    const auto of = [&](const Tensor& values) -> double {
      return values.values<float>()[ChannelOf(i, x.shape(), 1)];
    };
    const double normalized =
        (x.values<float>()[i] - of(layer.mean)) / std::sqrt(of(layer.variance) + layer.eps);
    const double value = normalized * of(layer.weight) + of(layer.bias);
    y.values<float>()[i] = static_cast<float>(layer.relu ? std::max(value, 0.0) : value);
  }
  return y;
}

TEST(BatchNorm, FromAFloatLayerIsWithinHalfAStepOfIt) {
  for (const Shape& shape : {Shape{9, 21}, {2, 3, 70}, {2, 5, 4, 3}, {1, 2, 3, 4, 5}}) {
    for (const DType dtype : {DType::kUInt8, DType::kInt8}) {
      for (const bool relu : {false, true}) {
        BatchNormLayer layer = RandomLayer(shape[1]);
        layer.relu = relu;
        const QuantizedTensor x{RandomCodes(dtype, shape, 5), QParams::PerTensor(0.02, 77)};
        const Tensor expected = FloatBatchNorm(layer, Dequantize(x));
        MinMaxObserver observer({.dtype = dtype});
        observer.Observe(expected);
        const auto quantized = QuantizedBatchNorm::FromFloat(layer, observer);
        EXPECT_EQ(quantized(x).codes.dtype(), dtype);
        EXPECT_TRUE(Near(Dequantize(quantized(x)), expected, 0.501 * quantized.scale));
      }
    }
  }
}

TEST(BatchNorm, PassesAnEmptyBatchAndRefusesBadArguments) {
  const auto codes = [](const Shape& shape) {
    return QuantizedTensor{Tensor(DType::kUInt8, shape), QParams::PerTensor(1, 0)};
  };
  QuantizedBatchNorm norm{RandomLayer(2)};
  EXPECT_EQ(norm(codes({0, 2, 3})).codes.shape(), (Shape{0, 2, 3}));
  EXPECT_TRUE(FailsWith([&] { norm(codes({2})); }, {"rank 2 to 5"}));
  EXPECT_TRUE(FailsWith([&] { norm(codes({1, 3})); }, {"weight", "3 channels"}));
  EXPECT_TRUE(FailsWith([&] { norm({codes({1, 2}).codes, {Row({1, 1}), Row({0, 0}), 1}}); },
                        {"per tensor"}));
  EXPECT_TRUE(
      FailsWith([&] { QuantizedBatchNorm::FromFloat(norm.layer, PerChannelMinMaxObserver()); },
                {"per-tensor observer"}));
  norm.layer.variance = Row({1, -1});
  EXPECT_TRUE(FailsWith([&] { norm(codes({1, 2})); }, {"channel 1", "variance"}));
}

}  // namespace
}  // namespace octavo::affine
