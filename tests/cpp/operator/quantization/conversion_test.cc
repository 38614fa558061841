#include <cmath>
#include <limits>

#include "core/text.h"
#include "octavo/model.h"
#include "operator/quantization/harness.h"

namespace octavo {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

TEST(Quantize, MatchesTheReferenceInEveryLayout) {
  for (const Shape& shape :
       {Shape{}, Shape{37}, Shape{2, 5, 9}, Shape{2, 3, 9, 11}, Shape{1, 1, 6, 7},
        Shape{2, 10, 5, 7}, Shape{1, 2, 3, 4, 5}, Shape{1, 3, 150, 151}}) {
    const Tensor values = RandomFloats(shape, 1, -3, 5);
    for (const DType dtype : {kU8, kS8}) {
      SCOPED_TRACE(Cat(dtype, shape));
      const NodeUnderTest calibrated =
          NodeUnderTest("quantize_v2", Calibrated(dtype, {-2, 4})).Data(values);
      const Outcome outcome = calibrated.Run({.threads = values.size() > 1000 ? 2 : 1});
      EXPECT_TRUE(outcome.Holds(values));
      EXPECT_EQ(outcome.output.range, (dtype == kU8 ? Range{-2, 4} : Range{-4, 4}));

      const NodeUnderTest given =
          NodeUnderTest("quantize", {{"out_type", ToString(dtype)}}).Data(values).Ranges({-2}, {4});
      EXPECT_TRUE(SameBits(given.Run().output.data, outcome.output.data));
      EXPECT_TRUE(given.Run({.run_time_ranges = true}).Holds(values));
    }
  }
}

TEST(Quantize, RoundsHalfToEvenThenAddsTheZeroPointThenSaturates) {
  const Tensor values(
      {9}, std::vector<float>{0.5, 1.5, 2.5, -0.5, -1.5, 1e30, kInfinity, -kInfinity, NAN});
  const auto codes = [&](const Attributes& attributes) {
    return Floats(NodeUnderTest("quantize_v2", attributes).Data(values).Run().output.data);
  };
  EXPECT_EQ(codes(Calibrated(kU8, {-3, 252})), (std::vector<float>{3, 5, 5, 3, 1, 255, 255, 0, 0}));
  EXPECT_EQ(codes({{"out_type", "int8"}, {"scale", "1"}, {"zero_point", "-7"}}),
            (std::vector<float>{-7, -5, -5, -7, -9, 127, 127, -128, -128}));
}

TEST(Quantize, FindsARangeInEachRun) {
  const Tensor values = RandomFloats({2, 3, 5, 7}, 1, -1, 3);
  const NodeUnderTest node = NodeUnderTest("quantize_v2", {}).Data(values);
  const Outcome unsigned_outcome = node.With({{"out_type", "uint8"}}).Run();
  EXPECT_EQ(unsigned_outcome.output.range, RangeOf(values));
  EXPECT_TRUE(unsigned_outcome.Holds(values));
  EXPECT_EQ(node.Run().output.data.dtype(), kS8);
  EXPECT_TRUE(node.Run().Holds(values));
}

TEST(Quantize, AutoIsUnsignedForARangeWithNoNegativePart) {
  const NodeUnderTest node = NodeUnderTest("quantize_v2", {}).Data(RandomFloats({4}, 1));
  EXPECT_EQ(
      node.With(Calibrated(kS8, {0, 1})).With({{"out_type", "auto"}}).Run().output.data.dtype(),
      kU8);
  EXPECT_EQ(
      node.With(Calibrated(kU8, {-1, 1})).With({{"out_type", "auto"}}).Run().output.data.dtype(),
      kS8);
}

TEST(Quantize, ZerosStayZerosAndInfinityHasNoRange) {
  const auto run = [](const std::vector<float>& values) {
    return NodeUnderTest("quantize_v2", {}).Data(Tensor({std::ssize(values)}, values)).Run();
  };
  EXPECT_EQ(Floats(run({0, 0}).output.data), (std::vector<float>{0, 0}));
  for (const size_t place : {0, 20, 34}) {
    std::vector<float> values(35, 1);
    values[place] = kInfinity;
    EXPECT_TRUE(FailsWith([&] { run(values); }, {"'node'", "NaN or infinity"}));
    // An input's NaN spoils only its own sample, so the others keep their range.
    values[place] = NAN;
    EXPECT_EQ(Floats(run(values).output.data)[1], Floats(run({1, 1}).output.data)[1]);
  }
}

TEST(Quantize, PassesCodesThrough) {
  const Tensor codes = RandomCodes(kU8, {1, 3, 4, 4}, 1);
  const Outcome outcome = NodeUnderTest("quantize_v2", {}).Data(codes).Run();
  EXPECT_TRUE(SameBits(outcome.output.data, codes));
  EXPECT_EQ(outcome.output.range, (Range{0, 255}));
}

TEST(Dequantize, MatchesTheReference) {
  const Codes sums{Tensor({3}, std::vector<int32_t>{-2147483647, 12345, 1 << 30}), {-8, 8}};
  for (const Codes& codes :
       {Codes::Random(kU8, {2, 3, 5, 7}, {-1, 3}), Codes::Random(kS8, {67}, {-1, 3}), sums}) {
    for (const Mode& mode : kModes) {
      EXPECT_TRUE(NodeUnderTest("dequantize", {}).Data(codes).Run(mode).Holds(codes.reals()));
    }
  }
}

TEST(Requantize, TakesAGivenOrAFoundRange) {
  const Codes sums{RandomFloats({3, 50}, 1, -1e6, 2e6).As(DType::kInt32), {-4096, 4096}};
  for (const Codes& codes : {sums, Codes::Random(kU8, {3, 50}, {-1, 3})}) {
    for (const Attributes& output :
         {Calibrated(kS8, {-1, 2}), Calibrated(kU8, {-1, 2}), Attributes{}}) {
      for (const Mode& mode : kModes) {
        EXPECT_TRUE(NodeUnderTest("requantize", output).Data(codes).Run(mode).Holds(codes.reals()));
      }
    }
  }
}

TEST(ExplicitParams, ReachEveryReader) {
  // No int8 range has this zero point, so a reader that fell back on the range would be far off.
  const Symbol codes = Call("quantize_v2", {Variable("data")},
                            {{"out_type", "int8"}, {"scale", "0.25"}, {"zero_point", "-100"}});
  const Symbol pooled =
      Call("quantized_pooling", {codes[0], codes[1], codes[2]}, {{"kernel", "(1, 1)"}});
  const Symbol sums =
      Call("quantized_conv",
           {pooled[0], Variable("w"), pooled[1], pooled[2], Variable("low"), Variable("high")},
           {{"kernel", "(1, 3)"}, {"pad", "(0, 1)"}, {"num_filter", "1"}, {"no_bias", "True"}});
  const Model model(Call("dequantize", {sums[0], sums[1], sums[2]}),
                    {{"w", Tensor({1, 1, 1, 3}, std::vector<int8_t>{1, 1, 1})},
                     {"low", Tensor({1}, std::vector<float>{-127})},
                     {"high", Tensor({1}, std::vector<float>{127})}});
  const Tensor input({1, 1, 1, 3}, std::vector<float>{-7, 0.25, 56});
  EXPECT_EQ(Floats(Session(model, {.threads = 1}).Run(input)[0]),
            (std::vector<float>{-6.75, 49.25, 56.25}));
}

TEST(EmptyBatch, PassesThroughRunTimeRanges) {
  Symbol codes = Call("quantize_v2", {Variable("data")});
  for (const auto& [op, attributes] : std::vector<std::pair<std::string, Attributes>>{
           {"quantized_pooling", {{"kernel", "(2, 2)"}}},
           {"quantized_act", {{"act_type", "relu"}}},
           {"quantized_act", {{"act_type", "tanh"}}},
           {"requantize", {}},
           {"quantized_concat", {{"num_args", "1"}}},
           {"quantized_flatten", {}}}) {
    codes = Call(op, {codes[0], codes[1], codes[2]}, attributes);
  }
  const auto outputs =
      Session(Model(codes, {}), {.threads = 1}).Run(Tensor(DType::kFloat32, {0, 2, 3, 3}));
  EXPECT_EQ(outputs[0].shape(), (Shape{0, 8}));
  EXPECT_EQ(Floats(outputs[2]), std::vector<float>{0});
}

}  // namespace
}  // namespace octavo
