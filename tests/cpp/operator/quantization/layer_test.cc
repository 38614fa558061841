#include <algorithm>
#include <cmath>
#include <oneapi/dnnl/dnnl.hpp>
#include <random>

#include "core/shape.h"
#include "core/text.h"
#include "core/weights.h"
#include "graph/attributes.h"
#include "operator/quantization/harness.h"

namespace octavo {
namespace {

using reference::Geometry;

enum class Weights : uint8_t { kPaired, kFullRange };

/// A layer with random codes, a range for each output channel and a bias.
struct LayerCase {
  std::string op = "quantized_conv";
  Codes data;
  Tensor weights;
  Geometry geometry;
  std::vector<float> limits;
  Tensor bias;

  LayerCase(Codes input, const Shape& weight_shape, Geometry layout = {},
            Weights kind = Weights::kPaired)
      : data(std::move(input)),
        weights(kind == Weights::kFullRange
                    ? RandomCodes(kS8, weight_shape, 2)
                    : QuantizeWeights(RandomFloats(weight_shape, 2), {weight_shape[1]}).codes),
        geometry(std::move(layout)),
        limits(Floats(RandomFloats({weight_shape[0]}, 3, 0.5, 1))),
        bias(RandomFloats({weight_shape[0]}, 4)) {}

  bool is_fully_connected() const { return op == "quantized_fully_connected"; }

  NodeUnderTest Node() const {
    const Shape& shape = weights.shape();
    Attributes attributes = {{"no_bias", "False"}};
    if (is_fully_connected()) {
      attributes["num_hidden"] = Cat(shape[0]);
    } else {
      attributes.insert({{"num_filter", Cat(shape[0])},
                         {"num_group", Cat(geometry.groups)},
                         {"kernel", FormatAttribute(Shape(shape.begin() + 2, shape.end()))},
                         {"stride", FormatAttribute(geometry.stride)},
                         {"dilate", FormatAttribute(geometry.dilation)},
                         {"pad", FormatAttribute(geometry.pad)},
                         {"pad_end", FormatAttribute(geometry.pad_end)}});
    }
    std::vector<float> lows = limits;
    for (float& low : lows) low = -low;
    NodeUnderTest node(op, attributes);
    node.Data(data).Parameter(
        is_fully_connected() ? weights.Reshaped({shape[0], weights.size() / shape[0]}) : weights);
    return node.Parameter(bias).Ranges(lows, limits);
  }

  /// A fully connected layer's weights are those of a convolution over the whole input.
  Tensor Expected() const {
    const auto sum = op == "quantized_deconvolution" ? reference::Deconvolve : reference::Convolve;
    const reference::Grid grid = data.grid();
    const std::vector<float> biases = Floats(bias);
    const Tensor reals = reference::Map(
        sum(data.data, grid.zero_point, weights, geometry), [&](double x, int64_t c) {
          return x * grid.scale * limits[c % limits.size()] / 127 + biases[c];
        });
    return is_fully_connected() ? reals.Reshaped({reals.shape()[0], reals.shape()[1]}) : reals;
  }

  /// In each mode, and on no reference kernel.
  void Check(DType out_type = kU8) const {
    const Tensor expected = Expected();
    const NodeUnderTest node = Node().With(Calibrated(out_type, RangeOf(expected, 0.8)));
    for (const Mode& mode : kModes) {
      SCOPED_TRACE(Cat(data.data.dtype(), data.data.shape(), " * ", weights.shape(), ", ", mode));
      const Outcome outcome = node.Run(mode);
      EXPECT_TRUE(outcome.Holds(expected));
      EXPECT_EQ(outcome.kernel.find("ref"), std::string::npos) << outcome.kernel;
      if (mode.kernels == Kernels::kOneDnn) {
        EXPECT_TRUE(outcome.kernel.starts_with("onednn:")) << outcome.kernel;
      }
    }
  }
};

struct Shapes {
  Shape data;
  Shape weights;
  Geometry geometry;
};

const std::vector<Shapes> kConvolutions = {
    {{2, 3, 19, 17}, {10, 3, 7, 7}, {.stride = {2, 2}, .pad = {3, 3}}},
    {{1, 1, 12, 12}, {6, 1, 5, 5}},
    {{2, 21, 6, 7}, {37, 21, 1, 1}},
    {{1, 16, 7, 7}, {24, 16, 1, 1}, {.stride = {2, 2}}},
    {{1, 6, 4, 4}, {5, 6, 1, 1}, {.pad = {2, 2}}},
    {{2, 18, 9, 8}, {20, 18, 3, 3}, {.pad = {1, 1}}},
    {{1, 8, 11, 11},
     {8, 8, 3, 2},
     {.stride = {1, 2}, .dilation = {3, 2}, .pad = {0, 2}, .pad_end = {3, 1}}},
    {{1, 5, 6, 6}, {9, 5, 6, 6}},
    {{2, 20, 9, 9}, {20, 1, 3, 3}, {.stride = {2, 2}, .pad = {1, 1}, .groups = 20}},
    {{1, 5, 8, 8}, {15, 1, 3, 3}, {.pad = {1, 1}, .groups = 5}},
    {{1, 32, 6, 6}, {32, 8, 3, 3}, {.pad = {1, 1}, .groups = 4}},
    {{2, 15, 6, 5}, {21, 5, 3, 3}, {.pad = {1, 1}, .groups = 3}},
    {{1, 12, 5, 5}, {6, 2, 1, 1}, {.groups = 6}},
    {{2, 7, 30}, {9, 7, 5}, {.stride = {2}, .pad = {2}}},
    {{1, 12, 25}, {12, 1, 3}, {.dilation = {2}, .pad = {2}, .groups = 12}},
    {{1, 5, 4, 5, 6}, {7, 5, 3, 3, 3}, {.pad = {1, 1, 1}}},
    {{1, 6, 4, 5, 5}, {6, 1, 3, 3, 3}, {.pad = {1, 0, 1}, .groups = 6}}};

TEST(QuantizedConv, MatchesTheReferenceOnEveryGeometry) {
  for (const auto& [data, weights, geometry] : kConvolutions) {
    LayerCase(Codes::Random(kU8, data, {0, 6}), weights, geometry).Check();
    LayerCase(Codes::Random(kU8, data, {-2, 5}), weights, geometry).Check(kS8);
  }
}

TEST(QuantizedConv, IsExactWithFullRangeWeightsAndInt8Data) {
  for (const auto& [data, weights, geometry] : kConvolutions) {
    LayerCase(Codes::Random(kS8, data, {-3, 3}), weights, geometry, Weights::kFullRange).Check();
  }
}

TEST(QuantizedConv, TakesWeightsAtRunTime) {
  for (const size_t index : {0, 5, 9, 11}) {
    const auto& [data, weights, geometry] = kConvolutions[index];
    const LayerCase layer(Codes::Random(kU8, data, {-1, 5}), weights, geometry,
                          Weights::kFullRange);
    EXPECT_TRUE(layer.Node().Run({.run_time_parameters = true}).Holds(layer.Expected()));
  }
}

TEST(QuantizedConv, WritesEachTypeOfOutput) {
  const LayerCase layer(Codes::Random(kU8, {2, 9, 6, 6}, {-1, 4}), {11, 9, 3, 3}, {.pad = {1, 1}});
  const Tensor expected = layer.Expected();
  for (const Mode& mode : kModes) {
    EXPECT_EQ(layer.Node().Run(mode).output.data.dtype(), DType::kInt32);
    for (const char* type : {"int32", "float32", "uint8", "int8"}) {
      SCOPED_TRACE(Cat(type, ", ", mode));
      EXPECT_TRUE(layer.Node().With({{"out_type", type}}).Run(mode).Holds(expected));
    }
    const Range found = layer.Node().With({{"out_type", "uint8"}}).Run(mode).output.range;
    EXPECT_NEAR(found.min, RangeOf(expected).min, 1e-3);
    EXPECT_NEAR(found.max, RangeOf(expected).max, 1e-3);
  }
}

/// With one weight range and no bias, the int32 output is the sums themselves, as far as float32
/// holds them.
void ExpectExactSums(LayerCase layer, bool may_be_slow) {
  layer.limits = {1};
  layer.bias = Tensor(DType::kFloat32, layer.bias.shape());
  const Tensor sums = reference::Convolve(layer.data.data, layer.data.grid().zero_point,
                                          layer.weights, layer.geometry);
  const Outcome outcome = layer.Node().Run({Kernels::kOneDnn});
  EXPECT_TRUE(Near(outcome.output.data.Reshaped(sums.shape()), sums.As(DType::kFloat32), 0))
      << outcome.kernel;
  EXPECT_EQ(outcome.kernel.find("ref"), std::string::npos) << outcome.kernel;
  if (!may_be_slow) {
    EXPECT_EQ(outcome.kernel.find("slow"), std::string::npos) << outcome.kernel;
  }
  EXPECT_TRUE(layer.Node().With({{"out_type", "float32"}}).Run().Holds(layer.Expected()));
}

Codes Brightest(const Shape& shape) {
  return {Tensor(shape, std::vector<uint8_t>(NumElements(shape), 255)), {0, 255}};
}

/// Every pair of the rule sums to exactly `load`, and any other pairing would exceed it somewhere.
Tensor WeightsWithLoad(const Shape& shape, int load) {
  Tensor weights = RandomCodes(kS8, shape, 5);
  const int64_t taps = Product(shape, 2, Rank(shape));
  const std::span values = weights.values<int8_t>();
  for (int64_t i = 0; i < weights.size(); ++i) {
    const int sign = i / (shape[1] * taps) % 2 == 0 ? 1 : -1;
    const bool is_second = i / taps % shape[1] % 2 == 1;
    const int size = is_second ? load - std::abs(values[i - taps]) : 2 + std::abs(values[i]) % 126;
    values[i] = static_cast<int8_t>(sign * size);
  }
  return weights;
}

TEST(PairRule, WeightsAtTheLimitAreExactOnTheFastRoute) {
  for (const auto& [data, weights, geometry] : kConvolutions) {
    SCOPED_TRACE(ToString(weights));
    LayerCase layer(Brightest(data), weights, geometry);
    layer.weights = WeightsWithLoad(weights, kPairLimit);
    ExpectExactSums(layer, /*may_be_slow=*/false);
  }
}

TEST(PairRule, HoldsOnWhicheverKernelOneDnnPicks) {
  std::mt19937 random(1);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t groups = trial % 3 == 0 ? up_to(5) : 1;
    Shape weights = {groups * up_to(40), up_to(trial % 2 == 0 ? 5 : 40)};
    Shape data = {up_to(2), groups * weights[1]};
    Geometry geometry{.groups = groups};
    for (int64_t rank = trial % 4 == 1 ? up_to(3) : 2, axis = 0; axis < rank; ++axis) {
      weights.push_back(up_to(rank == 3 ? 3 : 7));
      geometry.stride.push_back(up_to(2));
      geometry.dilation.push_back(up_to(5) == 1 ? 2 : 1);
      geometry.pad.push_back(up_to(weights.back()) - 1);
      data.push_back((weights.back() - 1) * geometry.dilation.back() + up_to(rank == 3 ? 3 : 12));
    }
    SCOPED_TRACE(Cat(data, weights, geometry.stride, geometry.dilation, geometry.pad));
    LayerCase layer(Brightest(data), weights, geometry);
    layer.weights = WeightsWithLoad(weights, kPairLimit);
    ExpectExactSums(layer, /*may_be_slow=*/false);
  }
}

TEST(PairRule, WeightsPastTheLimitAreExactAndNamedWhereTheyAreSlow) {
  LayerCase layer(Brightest({1, 16, 5, 5}), {16, 16, 1, 1});
  layer.weights = WeightsWithLoad({16, 16, 1, 1}, kPairLimit + 1);
  ExpectExactSums(layer, /*may_be_slow=*/true);
  const dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
  const bool saturates = isa == dnnl::cpu_isa::sse41 || isa == dnnl::cpu_isa::avx ||
                         isa == dnnl::cpu_isa::avx2 || isa == dnnl::cpu_isa::avx512_core;
  const std::string kernel = layer.Node().Run().kernel;
  EXPECT_EQ(kernel.ends_with("+slow_exact_split"), saturates) << kernel;
}

TEST(PairRule, HoldsForFullyConnectedRowsOfAnyLength) {
  // oneDNN's own inner product shifts its pairs at the middle two.
  for (const int64_t inputs : {1, 7, 257, 514, 1024}) {
    LayerCase layer(Brightest({3, inputs, 1, 1}), {10, inputs, 1, 1});
    layer.op = "quantized_fully_connected";
    layer.weights = WeightsWithLoad(layer.weights.shape(), kPairLimit);
    ExpectExactSums(layer, /*may_be_slow=*/false);
  }
}

TEST(PairRule, FollowsTheChannelsOfAFlattenedMap) {
  for (const int64_t channels : {3, 8}) {
    LayerCase layer(Brightest({2, channels, 3, 5}), {10, channels, 3, 5});
    layer.op = "quantized_fully_connected";
    layer.weights = WeightsWithLoad(layer.weights.shape(), kPairLimit);
    ExpectExactSums(layer, /*may_be_slow=*/true);
    layer.data.data = RandomCodes(kU8, layer.data.data.shape(), 1);
    const Tensor expected = layer.Expected();
    for (const bool flattened : {false, true}) {
      if (flattened) layer.data.data = layer.data.data.Reshaped({2, channels * 15});
      const Outcome outcome =
          layer.Node().With({{"input_channels", Cat(channels)}, {"out_type", "float32"}}).Run();
      EXPECT_TRUE(outcome.Holds(expected));
      EXPECT_EQ(outcome.kernel.find("slow"), std::string::npos) << outcome.kernel;
    }
  }
}

struct EpilogueCase {
  const char* text;
  double (*apply)(double x, double addend, double slope);
};

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

const std::vector<EpilogueCase> kEpilogues = {
    {"relu", [](double x, double, double) { return std::max(x, 0.0); }},
    {"clip:-1:2.5", [](double x, double, double) { return std::clamp(x, -1.0, 2.5); }},
    {"add", [](double x, double a, double) { return x + a; }},
    {"add,relu", [](double x, double a, double) { return std::max(x + a, 0.0); }},
    {"leaky:0.1,add", [](double x, double a, double) { return (x > 0 ? x : 0.1 * x) + a; }},
    {"add,prelu", [](double x, double a, double s) { return x + a > 0 ? x + a : s * (x + a); }},
    {"swish:1", [](double x, double, double) { return x * Sigmoid(x); }},
    {"sigmoid,clip:0.25:1", [](double x, double, double) { return std::max(Sigmoid(x), 0.25); }},
    {"add,scale,relu", [](double x, double a, double s) { return std::max((x + a) * s, 0.0); }},
    {"tanh,linear:2:-1,scale",
     [](double x, double, double s) { return (2 * std::tanh(x) - 1) * s; }},
    {"tanh,scale,add,scale",
     [](double x, double a, double s) { return (std::tanh(x) * s + a) * s; }},
    {"add,scale,tanh", [](double x, double a, double s) { return std::tanh((x + a) * s); }},
    {"hard_swish:0.25:0.5",
     [](double x, double, double) { return x * std::clamp(x / 4 + 0.5, 0.0, 1.0); }}};

void CheckEpilogues(const LayerCase& layer, DType addend_type, DType out_type) {
  const Tensor sums = layer.Expected();
  const Codes addend = Codes::Random(addend_type, sums.shape(), {-3, 8}, 6);
  const Tensor slopes = RandomFloats({sums.shape()[1]}, 7);
  for (const auto& [text, apply] : kEpilogues) {
    const std::string epilogue = WithFactors(text, slopes.values<float>());
    NodeUnderTest node = layer.Node().With({{"epilogue", epilogue}});
    if (epilogue.find("add") != std::string::npos) node.Data(addend);
    if (epilogue.ends_with("prelu")) node.Parameter(slopes);
    const Tensor addends = addend.reals();
    const double* next_addend = addends.values<double>().data();
    const Tensor expected = reference::Map(sums, [&](double x, int64_t c) {
      return apply(x, *next_addend++, slopes.values<float>()[c]);
    });
    // Wider than the result, so that saturation cannot stand in for a bound.
    const Range range = {RangeOf(expected).min - 1, RangeOf(expected).max + 1.5F};
    node = node.With(out_type == DType::kFloat32 ? Attributes{{"out_type", "float32"}}
                                                 : Calibrated(out_type, range));
    for (const Mode& mode : kModes) {
      SCOPED_TRACE(Cat(text, ", ", addend_type, " into ", out_type, ", ", mode));
      const Outcome outcome = node.Run(mode);
      EXPECT_TRUE(outcome.Holds(expected));
      EXPECT_EQ(outcome.kernel.find("ref"), std::string::npos) << outcome.kernel;
    }
  }
}

TEST(QuantizedConv, AppliesItsEpilogue) {
  const Codes data = Codes::Random(kU8, {2, 6, 5, 6}, {-1, 2});
  CheckEpilogues({data, {19, 6, 3, 3}, {.pad = {1, 1}}}, kU8, kU8);
  CheckEpilogues({data, {19, 6, 1, 1}}, kU8, kS8);
  CheckEpilogues({data, {6, 1, 3, 3}, {.groups = 6}}, kS8, kU8);
  CheckEpilogues({data, {10, 3, 3, 3}, {.groups = 2}}, kS8, DType::kFloat32);
  CheckEpilogues({Codes::Random(kS8, {1, 19, 9}, {-2, 2}), {19, 1, 3}, {.groups = 19}}, kU8,
                 DType::kFloat32);
  CheckEpilogues({Codes::Random(kU8, {1, 3, 3, 4, 4}, {0, 2}), {3, 1, 2, 2, 2}, {.groups = 3}}, kU8,
                 kU8);
}

TEST(QuantizedFullyConnected, MatchesTheReference) {
  for (const DType dtype : {kU8, kS8}) {
    for (const Weights kind : {Weights::kPaired, Weights::kFullRange}) {
      for (const Shape& row : {Shape{300, 1, 1}, Shape{5, 3, 3}}) {
        LayerCase layer(Codes::Random(dtype, {5, row[0], row[1], row[2]}, {-2, 3}),
                        {33, row[0], row[1], row[2]}, {}, kind);
        layer.op = "quantized_fully_connected";
        layer.Check(dtype);
      }
    }
  }
  LayerCase layer(Codes::Random(kU8, {3, 20, 1, 1}, {0, 2}), {18, 20, 1, 1});
  layer.op = "quantized_fully_connected";
  CheckEpilogues(layer, kU8, kU8);
}

TEST(QuantizedFullyConnected, ReadsTheLastAxisUnlessItFlattens) {
  LayerCase layer(Codes::Random(kU8, {6, 10, 1, 1}, {-1, 2}), {7, 10, 1, 1});
  layer.op = "quantized_fully_connected";
  const Tensor expected = layer.Expected().Reshaped({2, 3, 7});
  layer.data.data = layer.data.data.Reshaped({2, 3, 10});
  EXPECT_TRUE(
      layer.Node().With({{"flatten", "False"}, {"out_type", "int8"}}).Run().Holds(expected));
}

TEST(QuantizedDeconvolution, MatchesTheReference) {
  const std::vector<Shapes> cases = {
      {{2, 8, 5, 6}, {6, 8, 2, 2}, {.stride = {2, 2}}},
      {{1, 7, 5, 4}, {9, 7, 4, 3}, {.stride = {2, 2}, .pad = {1, 1}, .pad_end = {1, 0}}},
      {{1, 4, 4, 4}, {5, 4, 3, 3}, {.pad = {2, 1}}},
      {{1, 4, 3, 3}, {4, 4, 2, 3}, {.stride = {3, 2}, .dilation = {1, 2}}},
      {{2, 5, 4, 4}, {5, 1, 4, 4}, {.stride = {2, 2}, .pad = {1, 1}, .groups = 5}},
      {{1, 6, 9}, {4, 3, 5}, {.stride = {3}, .pad = {4}, .groups = 2}},
      {{1, 4, 2, 3, 3}, {3, 4, 2, 3, 2}, {.stride = {2, 2, 1}}}};
  for (const auto& [data, weights, geometry] : cases) {
    LayerCase layer(Codes::Random(kU8, data, {-2, 3}), weights, geometry);
    layer.op = "quantized_deconvolution";
    layer.Check();
    for (const char* type : {"float32", "int8"}) {
      EXPECT_TRUE(layer.Node().With({{"out_type", type}}).Run().Holds(layer.Expected()));
    }
  }
}

TEST(QuantizedDeconvolution, GivesTheBiasAloneWhereNoTapReaches) {
  LayerCase layer(Codes::Random(kS8, {1, 4, 3, 3}, {-2, 2}), {4, 4, 2, 2}, {.stride = {2, 2}});
  layer.op = "quantized_deconvolution";
  const NodeUnderTest node = layer.Node().With({{"adj", "(1, 1)"}, {"out_type", "float32"}});
  layer.geometry.pad_end = {-1, -1};
  EXPECT_TRUE(node.Run().Holds(layer.Expected()));
}

TEST(QuantizedConv, GivesTheSameBitsForAnyBatchThreadsAndKernels) {
  for (const Shapes& shapes :
       {Shapes{{3, 32, 20, 20}, {48, 32, 3, 3}, {.pad = {1, 1}}},
        Shapes{{3, 64, 20, 20}, {80, 64, 1, 1}},
        Shapes{{3, 48, 20, 20}, {48, 1, 3, 3}, {.pad = {1, 1}, .groups = 48}}}) {
    LayerCase layer(Codes::Random(kU8, shapes.data, {-1, 5}), shapes.weights, shapes.geometry);
    const Attributes output = Calibrated(kU8, RangeOf(layer.Expected()));
    const Tensor whole = layer.Node().With(output).Run({.threads = 2}).output.data;
    layer.data.data = layer.data.data.Slice(1, 2);
    for (const Kernels kernels : {Kernels::kFastest, Kernels::kOneDnn}) {
      EXPECT_TRUE(
          SameBits(layer.Node().With(output).Run({kernels}).output.data, whole.Slice(1, 2)));
    }
  }
}

TEST(QuantizedConv, RefusesWhatItCannotMean) {
  LayerCase layer(Codes::Random(kU8, {1, 4, 5, 5}, {0, 1}), {6, 4, 3, 3});
  const auto fails = [&](const Attributes& attributes, const std::string& cause) {
    return FailsWith([&] { layer.Node().With(attributes).Run(); }, {"'node'", cause});
  };
  EXPECT_TRUE(fails({{"epilogue", "relu"}}, "needs out_type"));
  EXPECT_TRUE(fails({{"layout", "NHWC"}}, "channels first"));
  EXPECT_TRUE(fails({{"min_calib_range", "1"}}, "together"));
  EXPECT_TRUE(fails(Calibrated(kU8, {2, 1}), "ends before it begins"));
  EXPECT_TRUE(
      fails({{"out_type", "int8"}, {"scale", "1"}, {"zero_point", "200"}}, "does not fit int8"));
  layer.limits.pop_back();
  EXPECT_TRUE(fails({}, "min_weight"));
  layer.data.data = RandomFloats({1, 4, 5, 5}, 1);
  EXPECT_TRUE(fails({}, "must be uint8 or int8"));
}

TEST(QuantizedFullyConnected, RefusesSumsThatCouldOverflow) {
  LayerCase layer(Brightest({1, 70000, 1, 1}), {1, 70000, 1, 1});
  layer.op = "quantized_fully_connected";
  layer.weights = Tensor(layer.weights.shape(), std::vector<int8_t>(70000, 127));
  EXPECT_TRUE(FailsWith([&] { layer.Node().Run(); }, {"overflow 32 bits"}));
}

}  // namespace
}  // namespace octavo
