#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "graph/attributes.h"
#include "operator/quantization/harness.h"

namespace octavo {
namespace {

using reference::Map;
using reference::Zip;

/// With each type of calibrated output, float32, and a range found in the run.
void ExpectInEveryForm(const NodeUnderTest& node, const Tensor& expected) {
  const Range range = {std::min(RangeOf(expected).min, 0.0F) * 0.9F - 0.1F,
                       RangeOf(expected, 0.9).max + 0.01F};
  for (const Attributes& output :
       {Calibrated(kU8, range), Calibrated(kS8, range), Attributes{{"out_type", "float32"}},
        Attributes{{"out_type", "uint8"}}}) {
    for (const Mode& mode : kModes) {
      EXPECT_TRUE(node.With(output).Run(mode).Holds(expected))
          << output.at("out_type") << ", " << ToString(mode);
    }
  }
}

struct NormCase {
  Codes data;
  int axis = 1;
  Tensor gamma = RandomFloats({data.data.shape()[axis]}, 2, -2, 2);
  Tensor beta = RandomFloats(gamma.shape(), 3);
  Tensor mean = RandomFloats(gamma.shape(), 4);
  Tensor variance = RandomFloats(gamma.shape(), 5, 0.1F, 2);

  NodeUnderTest Node() const {
    NodeUnderTest node("quantized_batch_norm",
                       {{"fix_gamma", "False"}, {"eps", "0.01"}, {"axis", Cat(axis)}});
    return node.Data(data).Parameter(gamma).Parameter(beta).Parameter(mean).Parameter(variance);
  }
  Tensor Expected() const {
    const auto at = [](const Tensor& values, int64_t c) -> double {
      return values.values<float>()[c];
    };
    return Map(
        data.reals(),
        [&](double x, int64_t c) {
          return (x - at(mean, c)) * at(gamma, c) / std::sqrt(at(variance, c) + 0.01) + at(beta, c);
        },
        axis);
  }
};

TEST(QuantizedBatchNorm, MatchesTheReferenceAtRanks2To5) {
  for (const Shape& shape :
       {Shape{5, 19}, Shape{2, 7, 150}, Shape{2, 35, 3, 6}, Shape{1, 1, 2, 3, 4}}) {
    for (const DType dtype : {kU8, kS8}) {
      SCOPED_TRACE(Cat(dtype, shape));
      const NormCase norm{Codes::Random(dtype, shape, {-2, 3})};
      ExpectInEveryForm(norm.Node(), norm.Expected());
      ExpectInEveryForm(norm.Node().With({{"epilogue", "relu"}}), Relu(norm.Expected()));
      EXPECT_TRUE(norm.Node().Run({.run_time_parameters = true}).Holds(norm.Expected()));
    }
  }
}

TEST(QuantizedBatchNorm, SaturatesFarPastItsRange) {
  NormCase norm{Codes::Random(kS8, {1, 4, 200}, {-2, 2})};
  norm.gamma = Tensor({4}, std::vector<float>{1e3, -1e5, 1e12, -1e20});
  for (const Mode& mode : kModes) {
    EXPECT_TRUE(norm.Node().With(Calibrated(kU8, {-1, 2})).Run(mode).Holds(norm.Expected()));
  }
}

TEST(QuantizedBatchNorm, KeepsAOneDnnPath) {
  const NormCase norm{Codes::Random(kU8, {2, 24, 5, 5}, {0, 3})};
  const NodeUnderTest node = norm.Node().With(Calibrated(kS8, {-4, 4}));
  EXPECT_EQ(node.Run().kernel, "highway:batch_norm");
  const std::string kernel = node.Run({Kernels::kOneDnn}).kernel;
  EXPECT_TRUE(kernel.starts_with("onednn:") && kernel.find("ref") == std::string::npos) << kernel;
}

TEST(QuantizedBatchNorm, TakesAnyAxisAndActivation) {
  for (const int axis : {1, 2, 3}) {
    const NormCase norm{Codes::Random(kU8, {2, 3, 4, 5}, {-2, 3}), axis};
    const Tensor slopes = RandomFloats(norm.gamma.shape(), 6);
    const Tensor plain = norm.Expected();
    ExpectInEveryForm(
        norm.Node().With({{"epilogue", "prelu"}}).Parameter(slopes),
        Map(
            plain, [&](double x, int64_t c) { return x > 0 ? x : x * slopes.values<float>()[c]; },
            axis));
    ExpectInEveryForm(norm.Node().With({{"epilogue", "leaky:0.25"}}),
                      Map(plain, [](double x, int64_t) { return x > 0 ? x : x / 4; }));
    ExpectInEveryForm(norm.Node().With({{"epilogue", "tanh"}}),
                      Map(plain, [](double x, int64_t) { return std::tanh(x); }));
  }
}

TEST(QuantizedBatchNorm, FixesGammaByDefault) {
  NormCase norm{Codes::Random(kU8, {2, 3, 4}, {-2, 3})};
  const NodeUnderTest node = NodeUnderTest("quantized_batch_norm", {{"eps", "0.01"}})
                                 .Data(norm.data)
                                 .Parameter(norm.gamma)
                                 .Parameter(norm.beta)
                                 .Parameter(norm.mean)
                                 .Parameter(norm.variance);
  norm.gamma = Tensor({3}, std::vector<float>{1, 1, 1});
  EXPECT_TRUE(node.Run().Holds(norm.Expected()));
}

TEST(QuantizedAct, ReluKeepsTheCodesAndRange) {
  for (const Codes& codes :
       {Codes::Random(kU8, {2, 3, 40}, {-2, 3}), Codes::Random(kU8, {99}, {0, 3}),
        Codes::Random(kS8, {2, 3, 4, 9}, {-2, 2})}) {
    for (const Mode& mode : kModes) {
      const Outcome outcome =
          NodeUnderTest("quantized_act", {{"act_type", "relu"}}).Data(codes).Run(mode);
      EXPECT_TRUE(outcome.Holds(Relu(codes.reals())));
      EXPECT_EQ(outcome.output.data.dtype(), codes.data.dtype());
      EXPECT_EQ(outcome.output.range, codes.range);
    }
  }
}

TEST(QuantizedAct, TablesMatchTheirFunctions) {
  struct Case {
    std::string op;
    Attributes attributes;
    double (*function)(double);
  };
  const std::vector<Case> cases = {
      {"quantized_act", {{"act_type", "relu"}}, [](double x) { return std::max(x, 0.0); }},
      {"quantized_act", {{"act_type", "swish"}}, [](double x) { return x / (1 + std::exp(-x)); }},
      {"quantized_act",
       {{"act_type", "hard_swish"}},
       [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"quantized_leaky_relu", {{"slope", "0.125"}}, [](double x) { return x > 0 ? x : x / 8; }},
      {"quantized_leaky_relu",
       {{"act_type", "elu"}},
       [](double x) { return x > 0 ? x : std::expm1(x) / 4; }},
      {"quantized_lookup",
       {{"function", "sigmoid"}},
       [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"quantized_lookup",
       {{"function", "hard_sigmoid"}},
       [](double x) { return std::clamp(0.2 * x + 0.5, 0.0, 1.0); }},
      {"quantized_lookup",
       {{"function", "clip"}, {"a_min", "-1"}, {"a_max", "2"}},
       [](double x) { return std::clamp(x, -1.0, 2.0); }},
      {"quantized_lookup", {{"function", "_rminus_scalar"}, {"scalar", "1"}}, [](double x) {
         return 1 - x;
       }}};
  for (const DType dtype : {kU8, kS8}) {
    const Codes codes = Codes::Random(dtype, {2, 3, 15, 17}, {-4, 5});
    for (const auto& [op, attributes, function] : cases) {
      SCOPED_TRACE(Cat(op, ' ', attributes.rbegin()->second, ' ', dtype));
      ExpectInEveryForm(NodeUnderTest(op, attributes).Data(codes),
                        Map(codes.reals(), [&](double x, int64_t) { return function(x); }));
    }
  }
}

TEST(QuantizedAct, PreluHasASlopeForEachChannelOrOneForAll) {
  const Codes codes = Codes::Random(kU8, {2, 19, 3, 7}, {-4, 5});
  for (const int64_t count : {19, 1}) {
    const Tensor slopes = RandomFloats({count}, 2);
    ExpectInEveryForm(NodeUnderTest("quantized_leaky_relu", {{"act_type", "prelu"}})
                          .Data(codes)
                          .Parameter(slopes),
                      Map(codes.reals(), [&](double x, int64_t c) {
                        return x > 0 ? x : x * slopes.values<float>()[c % count];
                      }));
  }
}

TEST(QuantizedElemwise, BroadcastsOperandsOfEitherType) {
  const Shape map = {2, 19, 3, 7};
  for (const auto& [a, b] : std::vector<std::pair<Shape, Shape>>{{map, map},
                                                                 {map, {2, 19, 1, 1}},
                                                                 {{19, 1, 1}, map},
                                                                 {map, {2, 1, 3, 7}},
                                                                 {{4, 1}, {300}}}) {
    SCOPED_TRACE(Cat(a, b));
    const Codes lhs = Codes::Random(kU8, a, {-1, 3}, 1);
    const Codes rhs = Codes::Random(kS8, b, {-2, 2}, 2);
    ExpectInEveryForm(NodeUnderTest("quantized_elemwise_add", {}).Data(lhs).Data(rhs),
                      Zip(lhs.reals(), rhs.reals(), std::plus()));
    ExpectInEveryForm(NodeUnderTest("quantized_elemwise_mul", {}).Data(lhs).Data(rhs),
                      Zip(lhs.reals(), rhs.reals(), std::multiplies()));
    const Tensor constant = RandomFloats(a, 3);
    ExpectInEveryForm(NodeUnderTest("quantized_elemwise_mul", {{"float_operand", "lhs"}})
                          .Parameter(constant)
                          .Data(rhs),
                      Zip(constant, rhs.reals(), std::multiplies()));
  }
}

TEST(QuantizedElemwise, WritesInt32ByDefault) {
  // Scales that are powers of two, since one int32 step is finer than float32's error in a scale.
  const Codes lhs = Codes::Random(kU8, {3, 200}, {-1, 2.984375}, 1);
  const Codes rhs = Codes::Random(kS8, {3, 200}, {-15.875, 15.875}, 2);
  for (const Mode& mode : kModes) {
    const Outcome sum = NodeUnderTest("quantized_elemwise_add", {}).Data(lhs).Data(rhs).Run(mode);
    EXPECT_EQ(sum.output.data.dtype(), DType::kInt32);
    EXPECT_TRUE(sum.Holds(Zip(lhs.reals(), rhs.reals(), std::plus())));
    EXPECT_GE(sum.output.range.max, 2.984375 + 16);
    const Outcome product =
        NodeUnderTest("quantized_elemwise_mul", {}).Data(lhs).Data(rhs).Run(mode);
    EXPECT_TRUE(Near(product.output.reals(), Zip(lhs.reals(), rhs.reals(), std::multiplies()), 0));
  }
}

TEST(QuantizedElemwise, AppliesItsEpilogue) {
  const Codes lhs = Codes::Random(kS8, {2, 5, 3, 7}, {-3, 3}, 1);
  const Codes rhs = Codes::Random(kU8, {2, 5, 3, 7}, {-2, 1}, 2);
  const Tensor sum = Zip(lhs.reals(), rhs.reals(), std::plus());
  const Tensor slopes = RandomFloats({5}, 3);
  const NodeUnderTest node = NodeUnderTest("quantized_elemwise_add", {}).Data(lhs).Data(rhs);
  ExpectInEveryForm(node.With({{"epilogue", "relu"}}), Relu(sum));
  ExpectInEveryForm(
      node.With({{"epilogue", "prelu"}}).Parameter(slopes),
      Map(sum, [&](double x, int64_t c) { return x > 0 ? x : x * slopes.values<float>()[c]; }));
}

Tensor Joined(const Tensor& a, const Tensor& b, int axis) {
  Shape shape = a.shape();
  shape[axis] += b.shape()[axis];
  int64_t rows = 1;
  for (int i = 0; i < axis; ++i) rows *= shape[i];
  std::vector<double> values;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Tensor& part : {a, b}) {
      for (const double x :
           part.values<double>().subspan(row * part.size() / rows, part.size() / rows))
        values.push_back(x);
    }
  }
  return {shape, values};
}

TEST(QuantizedConcat, CopiesAlikeInputsAndRescalesOthers) {
  for (const int axis : {0, 1, 3}) {
    Shape other = {2, 3, 5, 7};
    other[axis] = 4;
    const Codes a = Codes::Random(kU8, {2, 3, 5, 7}, {-1, 3}, 1);
    for (const auto& [b, range] :
         {std::pair{Codes::Random(kU8, other, {-1, 3}, 2), Range{-1, 3}},
          std::pair{Codes::Random(kU8, other, {0, 5}, 2), Range{-1, 5}},
          std::pair{Codes::Random(kS8, other, {-2, 2}, 2), Range{-3, 3}}}) {
      const NodeUnderTest node =
          NodeUnderTest("quantized_concat", {{"num_args", "2"}, {"dim", Cat(axis)}})
              .Data(a)
              .Data(b);
      const Tensor expected = Joined(a.reals(), b.reals(), axis);
      for (const Mode& mode : kModes) {
        const Outcome outcome = node.Run(mode);
        EXPECT_TRUE(outcome.Holds(expected));
        EXPECT_EQ(outcome.output.range, range);
        EXPECT_EQ(outcome.output.data.dtype(), b.data.dtype());
        EXPECT_TRUE(node.With(Calibrated(kU8, {-2, 2.5})).Run(mode).Holds(expected));
      }
      EXPECT_EQ(node.Run().kernel == "plain:concat", b.range == a.range);
    }
  }
}

TEST(QuantizedFlatten, KeepsTheCodesAndRange) {
  const Codes codes = Codes::Random(kS8, {2, 3, 4, 5}, {-1, 1});
  for (const Mode& mode : kModes) {
    const Outcome outcome = NodeUnderTest("quantized_flatten", {}).Data(codes).Run(mode);
    EXPECT_TRUE(SameBits(outcome.output.data, codes.data.Reshaped({2, 60})));
    EXPECT_EQ(outcome.output.range, codes.range);
    EXPECT_EQ(outcome.kernel == "view", !mode.run_time_ranges);
  }
}

TEST(QuantizedPad, PadsWithTheCodeOfItsValue) {
  const Codes codes{Tensor({1, 1, 1, 2}, std::vector<uint8_t>{1, 2}), {-100, 155}};
  for (const Mode& mode : kModes) {
    const Outcome outcome =
        NodeUnderTest("quantized_pad",
                      {{"mode", "constant"}, {"pad_width", "(0, 0, 0, 0, 0, 0, 1, 2)"}})
            .Data(codes)
            .Run(mode);
    EXPECT_EQ(Floats(outcome.output.data), (std::vector<float>{100, 1, 2, 100, 100}));
    EXPECT_EQ(outcome.output.range, codes.range);
  }
}

}  // namespace
}  // namespace octavo
