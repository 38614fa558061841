// What MXNet cannot vouch for: scalars, empty and open shapes, integers, threads and mistakes.

#include <cmath>
#include <limits>

#include "core/shape.h"
#include "core/text.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo {
namespace {

constexpr int64_t kOpen = kUnknownDim;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class T = float>
Tensor Vector(const std::vector<T>& values) {
  return Tensor({std::ssize(values)}, values);
}

Tensor Apply(const std::string& op, const std::vector<Tensor>& inputs,
             const Attributes& attributes = {}, int threads = 1) {
  std::vector<Symbol> variables;
  TensorMap feeds;
  for (const Tensor& input : inputs) {
    variables.push_back(Variable(Cat("in", feeds.size()), {.dtype = input.dtype()}));
    feeds[variables.back().name()] = input;
  }
  return Session(Model(Call(op, variables, attributes), {}), {.threads = threads}).Run(feeds)[0];
}

Shape ShapeOf(const std::string& op, const std::vector<Shape>& inputs,
              const Attributes& attributes = {}) {
  std::vector<Symbol> variables;
  ShapeMap shapes;
  for (const Shape& input : inputs) {
    variables.push_back(Variable(Cat("in", shapes.size())));
    shapes[variables.back().name()] = input;
  }
  return Model(Call(op, variables, attributes), {}).Nodes(shapes).back().outputs[0].shape.value();
}

TEST(TensorShapes, OpenDimensionsSpreadNoFurtherThanTheyMust) {
  EXPECT_EQ(ShapeOf("Reshape", {{kOpen, 6, 2, 2}}, {{"shape", "(0, -1)"}}), (Shape{kOpen, 24}));
  EXPECT_EQ(ShapeOf("Reshape", {{kOpen, 6, kOpen}}, {{"shape", "(0, -4, 2, -1, -2)"}}),
            (Shape{kOpen, 2, 3, kOpen}));
  EXPECT_EQ(ShapeOf("Concat", {{kOpen, 2, 5}, {3, 4, kOpen}}), (Shape{3, 6, 5}));
  EXPECT_EQ(ShapeOf("broadcast_mul", {{kOpen, 1, kOpen}, {4, 1}}), (Shape{kOpen, 4, kOpen}));
  EXPECT_EQ(ShapeOf("slice_axis", {{2, kOpen}}, {{"axis", "1"}, {"begin", "-3"}}), (Shape{2, 3}));
  EXPECT_EQ(ShapeOf("slice_axis", {{2, kOpen}}, {{"axis", "1"}, {"begin", "1"}}),
            (Shape{2, kOpen}));
  EXPECT_EQ(ShapeOf("Pad", {{kOpen, 2}}, {{"mode", "edge"}, {"pad_width", "(1, 1, 1, 1)"}}),
            (Shape{kOpen, 4}));
  EXPECT_EQ(ShapeOf("_npi_matmul", {{kOpen, 1, 2, 3}, {5, 3, 4}}), (Shape{kOpen, 5, 2, 4}));
}

TEST(TensorShapes, MistakesAreNamed) {
  const auto refused = [](const char* op, const std::vector<Shape>& inputs,
                          const Attributes& attributes, const char* cause) {
    return FailsWith([&] { ShapeOf(op, inputs, attributes); }, {op, cause});
  };
  EXPECT_TRUE(refused("elemwise_add", {{2, 3}, {1, 3}}, {}, "(1, 3)"));
  EXPECT_TRUE(refused("Concat", {{2, 3}, {1, 3}}, {}, "only along axis 1"));
  EXPECT_TRUE(refused("Reshape", {{2, 3}}, {{"shape", "(4, -1)"}}, "(2, 3) to (4, -1)"));
  EXPECT_TRUE(refused("Reshape", {{2, 3}}, {{"shape", "(-1, -1)"}}, "only one"));
  EXPECT_TRUE(refused("Reshape", {{2, 3}}, {{"shape", "(0, 0, 0)"}}, "too few"));
  EXPECT_TRUE(refused("transpose", {{2, 3}}, {{"axes", "(1, -1)"}}, "twice"));
  EXPECT_TRUE(
      refused("slice_axis", {{2}}, {{"axis", "0"}, {"begin", "1"}, {"end", "3"}}, "outside"));
  EXPECT_TRUE(refused("SliceChannel", {{2, 3}}, {{"num_outputs", "2"}}, "does not divide"));
  EXPECT_TRUE(refused("tile", {{1 << 20}}, {{"reps", "(1048576,)"}}, "limit"));
  EXPECT_TRUE(refused("dot", {{2, 3}, {2, 3}}, {}, "cannot multiply"));
  EXPECT_TRUE(refused("_contrib_box_nms", {{9, 5}}, {}, "coord_start"));
  EXPECT_TRUE(refused("_arange", {}, {{"start", "1"}, {"step", "0"}}, "too many"));
}

TEST(TensorValues, Scalars) {
  const Tensor three({}, std::vector{3.0F});
  EXPECT_TRUE(SameBits(Apply("broadcast_sub", {three, Vector({1, 2})}), Vector({2, 1})));
  EXPECT_TRUE(SameBits(Apply("sum", {Vector({1, 2})}, {{"allow_scalar", "True"}}), three));
  EXPECT_TRUE(SameBits(Apply("Reshape", {Vector({3})}, {{"shape", "()"}}), three));
  EXPECT_TRUE(SameBits(Apply("transpose", {three}), three));
  EXPECT_TRUE(SameBits(Apply("_npi_matmul", {Vector({1, 2}), Vector({1, 1})}), three));
  const Tensor last = Vector<int64_t>({-1}).Reshaped({});
  EXPECT_TRUE(SameBits(Apply("take", {Vector({1, 3}), last}, {{"mode", "raise"}}), three));
}

TEST(TensorValues, EmptyTensors) {
  const Tensor none(DType::kFloat32, {2, 0});
  const Tensor some({2, 1}, std::vector<float>{1, 2});
  EXPECT_TRUE(SameBits(Apply("Concat", {none, some, none}), some));
  EXPECT_EQ(Apply("broadcast_add", {none, some}).shape(), none.shape());
  EXPECT_TRUE(SameBits(Apply("sum", {none}, {{"axis", "1"}}), Vector({0, 0})));
  EXPECT_TRUE(SameBits(Apply("min", {none}, {{"axis", "1"}}), Vector({kInfinity, kInfinity})));
  EXPECT_EQ(Floats(Apply("dot", {none, none}, {{"transpose_b", "1"}})), std::vector<float>(4));
  EXPECT_EQ(
      Floats(Apply("Pad", {none},
                   {{"mode", "constant"}, {"pad_width", "(0, 0, 1, 0)"}, {"constant_value", "7"}})),
      (std::vector<float>{7, 7}));
  EXPECT_TRUE(FailsWith([&] { Apply("take", {none, some}, {{"axis", "1"}}); }, {"out of range"}));
}

TEST(TensorValues, IntegersAreExactAndNeverTrap) {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  constexpr int64_t kOdd = (int64_t{1} << 60) + 1;
  const Tensor a = Vector<int64_t>({kOdd, -7, 7, 5, kLowest});
  const Tensor b = Vector<int64_t>({1, 2, -2, 0, -1});
  EXPECT_TRUE(
      SameBits(Apply("broadcast_div", {a, b}), Vector<int64_t>({kOdd, -3, -3, 0, kLowest})));
  EXPECT_TRUE(SameBits(Apply("broadcast_mod", {a, b}), Vector<int64_t>({0, 1, -1, 0, 0})));
  EXPECT_TRUE(SameBits(Apply("broadcast_fmod", {a, b}), Vector<int64_t>({0, -1, 1, 0, 0})));
  EXPECT_TRUE(SameBits(Apply("broadcast_power", {a, b}), Vector<int64_t>({kOdd, 49, 0, 1, 0})));
  EXPECT_TRUE(SameBits(Apply("abs", {a}), Vector<int64_t>({kOdd, 7, 7, 5, kLowest})));
  EXPECT_TRUE(
      SameBits(Apply("clip", {Vector<int8_t>({-9, 9})}, {{"a_min", "-inf"}, {"a_max", "3"}}),
               Vector<int8_t>({-9, 3})));
}

TEST(TensorValues, Bools) {
  const Tensor mask = Vector({0, 1}).As(DType::kBool);
  const Tensor flipped = Vector({1, 0}).As(DType::kBool);
  EXPECT_TRUE(SameBits(Apply("logical_not", {mask}), flipped));
  EXPECT_TRUE(SameBits(Apply("broadcast_logical_xor", {mask, mask.Slice(1, 2)}), flipped));
  const Tensor column({2, 1}, std::vector<float>{1, 2});
  EXPECT_EQ(Floats(Apply("_npi_where", {mask, column, Vector({9})})),
            (std::vector<float>{9, 1, 9, 2}));
}

TEST(TensorValues, PaddingCropsWrapsAndReflectsPastTheData) {
  const auto padded = [](const char* mode, const char* widths) {
    return Floats(
        Apply("Pad", {Vector<uint8_t>({1, 2, 3})}, {{"mode", mode}, {"pad_width", widths}}));
  };
  EXPECT_EQ(padded("constant", "(-1, 1)"), (std::vector<float>{2, 3, 0}));
  EXPECT_EQ(padded("wrap", "(4, 1)"), (std::vector<float>{3, 1, 2, 3, 1, 2, 3, 1}));
  EXPECT_EQ(padded("reflect", "(4, 1)"), (std::vector<float>{1, 2, 3, 2, 1, 2, 3, 2}));
}

TEST(TensorValues, VectorizedFunctionsHoldEverywhere) {
  std::vector<float> x = {-kInfinity, -200, -1e-20F, 0, 1e-6F, 88.7F, 89, 200, kInfinity, NAN};
  for (int i = -800; i < 800; ++i) x.push_back(0.1F * i);
  const auto expect = [&](const char* op, double (*exact)(double)) {
    const std::vector<float> y = Floats(Apply(op, {Vector(x)}));
    for (size_t i = 0; i < x.size(); ++i) {
      const auto wanted = static_cast<float>(exact(x[i]));
      const double tolerance = std::isfinite(wanted) ? 1e-6 * std::abs(wanted) : 0;
      ASSERT_TRUE(Near(Vector({y[i]}), Vector({wanted}), tolerance)) << op << " of " << x[i];
    }
  };
  expect("exp", [](double v) { return std::exp(v); });
  expect("tanh", [](double v) { return std::tanh(v); });
  expect("sigmoid", [](double v) { return 1 / (1 + std::exp(-v)); });
}

TEST(TensorValues, ThreadsChangeNoBit) {
  // Odd sizes, so that shares begin in the middle of a run.
  const Tensor x = RandomFloats({3, 67, 23, 29}, 1);
  const Tensor column = RandomFloats({67, 1, 29}, 2);
  const auto same = [](const char* op, const std::vector<Tensor>& inputs, const Attributes& attrs) {
    return SameBits(Apply(op, inputs, attrs, 3), Apply(op, inputs, attrs, 1));
  };
  EXPECT_TRUE(same("broadcast_mul", {x, column}, {}));
  EXPECT_TRUE(same("sigmoid", {x}, {}));
  EXPECT_TRUE(same("add_n", {x, x, x}, {}));
  EXPECT_TRUE(same("transpose", {x}, {{"axes", "(2, 0, 3, 1)"}}));
  EXPECT_TRUE(same("mean", {x}, {{"axis", "(1,)"}}));
  EXPECT_TRUE(same("argmax", {x}, {{"axis", "1"}}));
  EXPECT_TRUE(same("Pad", {x}, {{"mode", "edge"}, {"pad_width", "(0, 0, 1, 0, 1, 2, 3, 4)"}}));
}

TEST(TensorValues, WideReductionsMatchPlainSums) {
  const Tensor x = RandomFloats({2, 37, 131}, 1);
  std::vector<double> over_rows(2 * 131);
  std::vector<double> over_columns(2 * 37);
  for (int64_t i = 0; i < x.size(); ++i) {
    over_rows[i / (37 * 131) * 131 + i % 131] += x.values<float>()[i];
    over_columns[i / 131] += x.values<float>()[i];
  }
  EXPECT_TRUE(Near(Apply("sum", {x}, {{"axis", "1"}}), Tensor({2, 131}, over_rows), 1e-6));
  EXPECT_TRUE(Near(Apply("sum", {x}, {{"axis", "2"}}), Tensor({2, 37}, over_columns), 1e-6));
}

TEST(TensorLayouts, ChannelsLastDataIsNeverConverted) {
  const Symbol image = Call("transpose", {Variable("nhwc")}, {{"axes", "(0, 3, 1, 2)"}});
  Symbol x = Call("Pad", {image}, {{"mode", "edge"}, {"pad_width", "(0, 0, 0, 0, 1, 1, 1, 1)"}});
  x = Call("broadcast_div", {x, Call("max", {x}, {{"axis", "(2, 3)"}, {"keepdims", "1"}})});
  const Symbol halves = Call("SliceChannel", {Call("exp", {x})}, {{"num_outputs", "2"}});
  x = Call("depth_to_space", {Call("Concat", {halves[1], halves[0]})}, {{"block_size", "2"}});
  x = Call("transpose", {x}, {{"axes", "(0, 2, 3, 1)"}});
  const Profile profile = Session(Model(x, {}), {.threads = 1})
                              .RunProfiled({{"nhwc", RandomFloats({2, 3, 5, 8}, 1)}}, 1);
  EXPECT_EQ(profile.layers.back().kernel, "view");
  for (const LayerProfile& layer : profile.layers) {
    EXPECT_NE(layer.kernel, "plain:to_channels_first") << layer.name;
  }
}

}  // namespace
}  // namespace octavo
