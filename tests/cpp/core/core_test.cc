#include <cmath>

#include "core/hash.h"
#include "core/layout.h"
#include "core/parallel.h"
#include "core/range.h"
#include "core/shape.h"
#include "core/text.h"
#include "core/weights.h"
#include "support/testing.h"

namespace octavo {
namespace {

TEST(Tensor, ConvertsWithSaturation) {
  const Tensor floats({4}, std::vector<float>{-300.5F, -1.9F, 1.9F, 300});
  EXPECT_EQ(Floats(floats.As(DType::kInt8)), (std::vector<float>{-128, -1, 1, 127}));
  EXPECT_EQ(floats.As(DType::kFloat16).Slice(0, 1).As(DType::kFloat32).values<float>()[0], -300.5F);
  EXPECT_EQ(Floats(floats.As(DType::kBFloat16))[0], -300);
}

TEST(Tensor, EmptyBracesMakeAScalar) {
  const Tensor scalar({}, std::vector<int64_t>{5});
  EXPECT_EQ(scalar.rank(), 0);
  EXPECT_EQ(scalar.values<int64_t>()[0], 5);
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_TRUE(FailsWith([] { Tensor(DType::kUInt8, {1 << 20, 1 << 20}); }, {"limit"}));
  EXPECT_TRUE(FailsWith([] { Tensor({2, 2}, std::vector<float>{1}); }, {"1 values", "(2, 2)"}));
  EXPECT_TRUE(FailsWith([] { Tensor(DType::kInt8, {1}).values<float>(); }, {"float32", "int8"}));
}

TEST(Shape, BroadcastsUnknownDimensions) {
  EXPECT_EQ(Broadcast({-1, 1, 5}, {3, 1}), (Shape{-1, 3, 5}));
  EXPECT_EQ(Broadcast({1, -1}, {-1, 4}), (Shape{-1, 4}));
  EXPECT_TRUE(FailsWith([] { Broadcast({2, 3}, {4}); }, {"(2, 3)", "(4)"}));
}

TEST(Range, GivesScaleAndZeroPoint) {
  EXPECT_EQ(ToQuantParams({-64, 191}, DType::kUInt8), (QuantParams{1, 64}));
  EXPECT_EQ(ToQuantParams({100, 510}, DType::kUInt8), (QuantParams{2, 0}));
  EXPECT_EQ(ToQuantParams({-254, 3}, DType::kInt8), (QuantParams{2, 0}));
  EXPECT_GT(ToQuantParams({0, 0}, DType::kUInt8).scale, 0);
  EXPECT_TRUE(FailsWith([] { ToQuantParams({0, NAN}, DType::kInt8); }, {"not finite"}));
}

TEST(Range, RoundsHalfToEvenBeforeTheZeroPoint) {
  EXPECT_EQ(QuantizeValue(0.5F, {1, 1}, DType::kUInt8), 1);
  EXPECT_EQ(QuantizeValue(1.5F, {1, 1}, DType::kUInt8), 3);
  EXPECT_EQ(QuantizeValue(2.5F, {1, 1}, DType::kUInt8), 3);
  EXPECT_EQ(QuantizeValue(-1e9F, {1, 0}, DType::kInt8), -128);
}

TEST(Weights, PairsShareTheLimit) {
  const Tensor weights({2, 2}, std::vector<float>{1, 1, 1, -1});
  EXPECT_EQ(Floats(QuantizeWeights(weights, {2}).codes), (std::vector<float>{64, 64, 127, -127}));
  const Tensor alone = QuantizeWeights(weights, {1}).codes;
  EXPECT_EQ(Floats(alone), (std::vector<float>{127, 127, 127, -127}));
  EXPECT_FALSE(ObeysPairRule(alone, {2}));
}

TEST(Weights, NoPairCanSaturate) {
  const Tensor weights = RandomFloats({50, 5, 3}, 1);
  const QuantizedWeights quantized = QuantizeWeights(weights, {5});
  const auto codes = quantized.codes.values<int8_t>();
  for (int row = 0; row < 50; ++row) {
    for (const int first : {0, 1, 2, 6, 7, 8}) {
      EXPECT_LE(std::abs(255 * (codes[row * 15 + first] + codes[row * 15 + first + 3])), 32767);
    }
  }
  EXPECT_TRUE(Near(DequantizeWeights(quantized), weights, 2.0 / 128));
}

TEST(Layout, MovesChannelsLastAndBack) {
  const Shape shape = {2, 70, 9, 11};
  const Tensor plain = RandomFloats(shape, 1);
  Tensor moved(DType::kFloat32, shape);
  Tensor back(DType::kFloat32, shape);
  ChangeLayout(plain.data(), Layout::kPlain, moved.data(), shape, 4);
  ChangeLayout(moved.data(), Layout::kChannelsLast, back.data(), shape, 4);
  EXPECT_EQ(moved.values<float>()[(99 + 80) * 70 + 65], plain.values<float>()[(70 + 65) * 99 + 80]);
  EXPECT_TRUE(SameBits(back, plain));
}

TEST(Layout, MovesBytesOfAnyShape) {
  for (const int64_t channels : {3, 16, 37, 85}) {
    for (const int64_t pixels : {15, 16, 49, 130}) {
      const Shape shape = {2, channels, pixels};
      const Tensor plain = RandomCodes(DType::kUInt8, shape, 1);
      Tensor expected(DType::kUInt8, shape);
      for (int64_t i = 0; i < plain.size(); ++i) {
        const int64_t pixel = i / (channels * pixels) * pixels + i % pixels;
        expected.values<uint8_t>()[pixel * channels + i / pixels % channels] =
            plain.values<uint8_t>()[i];
      }
      Tensor moved(DType::kUInt8, shape);
      ChangeLayout(plain.data(), Layout::kPlain, moved.data(), shape, 1);
      EXPECT_TRUE(SameBits(moved, expected));
    }
  }
}

TEST(Parallel, CoversEachItemOnceAndPassesErrorsOn) {
  const ThreadScope threads(3);
  std::vector<int> visits(1000);
  ParallelFor(1000, 1, [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_EQ(visits, std::vector<int>(1000, 1));
  const auto fail = [](int64_t begin, int64_t, int) { throw Error(Cat("from ", begin, ".")); };
  EXPECT_TRUE(FailsWith([&] { ParallelFor(9, 1, fail); }, {"from 0."}));
}

TEST(Hash, SeesEveryByteAndTheLength) {
  const std::string text(70, '\0');
  for (size_t i = 0; i < text.size(); ++i) {
    std::string changed = text;
    changed[i] = '\x80';
    EXPECT_NE(HashText(changed), HashText(text));
    EXPECT_NE(HashText(text.substr(0, i)), HashText(text));
  }
}

TEST(Text, KeepsControlCharactersOutOfMessages) {
  EXPECT_EQ(Quote("a\x1b[2J\n\xff\xc3\xa9"), "'a\\x1b[2J\\x0a\\xff\xc3\xa9'");
  const std::vector<std::string> names = {"conv0", "conv1"};
  EXPECT_EQ(Suggestion("conv_1", names), "; did you mean 'conv1'?");
}

}  // namespace
}  // namespace octavo
