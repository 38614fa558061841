#include "affine/reference.h"
#include "api/builtin_operators.h"
#include "core/text.h"
#include "graph/candidates.h"
#include "graph/graph.h"
#include "graph/passes.h"
#include "octavo/session.h"
#include "support/testing.h"

namespace octavo::affine {
namespace {

Symbol Apply(const Attributes& attributes) {
  return Call("fake_quantize", {Variable("x")}, attributes, {.name = "fake"});
}

Attributes AxisAttribute(std::optional<int> axis) { return {{"axis", axis ? Cat(*axis) : "None"}}; }

TensorMap Weights(const QParams& params) {
  return {{"fake_scale", params.scale}, {"fake_zero_point", params.zero_point}};
}

TEST(Operator, InfersItsParameters) {
  const Symbol symbol = Apply({{"axis", "1"}});
  const Inferred<Shape> shapes = symbol.InferShape({{"x", {2, 5, 3}}});
  EXPECT_EQ(shapes.arguments[1], Shape{5});
  EXPECT_EQ(shapes.arguments[2], Shape{5});
  EXPECT_EQ(shapes.outputs[0], (Shape{2, 5, 3}));
  EXPECT_EQ(symbol.InferType().arguments[2], DType::kInt32);
}

TEST(Operator, MatchesTheReference) {
  const Shape shape = {2, 5, 3, 7};
  for (const std::optional<int> axis : {std::optional<int>(), {1}, {-1}}) {
    for (const bool fractional : {false, true}) {
      const QParams params = RandomParams(shape, axis, {-8, 7}, fractional);
      const Tensor x = NearTies(shape, params, {-8, 7});
      Attributes attributes = AxisAttribute(axis);
      attributes.insert({{"quant_min", "-8"}, {"quant_max", "7"}, {"round_mode", "std_round"}});
      const Session session(Model(Apply(attributes), Weights(params)), {.threads = 1});
      EXPECT_TRUE(SameBits(session.Run(x)[0],
                           ReferenceFakeQuantize(x, params, {-8, 7}, RoundMode::kStdRound).values));
    }
  }
}

TEST(Operator, WorksInPlaceOnChannelsLastData) {
  const Shape shape = {2, 5, 3, 7};
  for (const std::optional<int> axis : {std::optional<int>(), {0}, {1}, {2}, {-1}}) {
    const QParams params = RandomParams(shape, axis, {}, /*fractional=*/false);
    const Tensor x = NearTies(shape, params, {});
    const Symbol symbol = Apply(AxisAttribute(axis));
    ValueInfo data{DType::kFloat32, shape};
    ValueInfo scale = ValueInfo::Of(params.scale);
    ValueInfo zero_point = ValueInfo::Of(params.zero_point);
    ValueInfo output = data;
    WeightCache weights;
    const PrepareContext context(
        {*symbol.values()[0].node, {&data, &scale, &zero_point}, {&output, 1}},
        {Layout::kChannelsLast, Layout::kPlain, Layout::kPlain}, weights);
    const KernelCandidate candidate = ChooseCandidate(context, /*prefer_onednn=*/false);
    EXPECT_EQ(candidate.output_layouts[0], Layout::kChannelsLast);

    Tensor buffer = InLayout(x, Layout::kChannelsLast);
    Tensor scratch(DType::kFloat32, params.scale.shape());
    const std::vector<const void*> inputs = {buffer.data(), params.scale.data(),
                                             params.zero_point.data()};
    const std::vector<void*> outputs = {buffer.data()};
    candidate.build({})->Run({inputs, outputs, static_cast<std::byte*>(scratch.data())});
    EXPECT_TRUE(SameBits(
        buffer, InLayout(ReferenceFakeQuantize(x, params, {}).values, Layout::kChannelsLast)));
  }
}

TEST(Operator, FoldsAsAConstant) {
  const Value fake = Operators().Apply(
      "fake_quantize", "fake",
      {MakeConstant("w", Row({-9, 0.8F})), MakeConstant("s", Row({0.5}).Reshaped({})),
       MakeConstant("z", Row({2}).As(DType::kUInt8))});
  const Graph folded = FoldConstants(Graph({{"y", fake}}));
  const Tensor* constant = ConstantOf(folded.outputs()[0].value);
  ASSERT_NE(constant, nullptr);
  EXPECT_EQ(Floats(*constant), (std::vector<float>{-1, 1}));
}

TEST(Operator, NamesItsNodeWhenItRefuses) {
  EXPECT_TRUE(FailsWith([] { Apply({{"quant_min", "300"}}); }, {"'fake'", "quant_min 300"}));
  EXPECT_TRUE(FailsWith([] { Apply({{"quant_max", "4294967296"}}); }, {"'fake'", "int32"}));
  EXPECT_TRUE(FailsWith([] { Apply({{"axis", "2"}}).InferShape({{"x", {2, 3}}}); }, {"axis"}));
  EXPECT_TRUE(
      FailsWith([] { Apply({}).InferShape({{"x", {3}}, {"fake_scale", {3}}}); }, {"scale"}));
  const Session session(Model(Apply({}), {}), {.threads = 1});
  const TensorMap inputs = {
      {"x", Row({1})}, {"fake_scale", Row({0})}, {"fake_zero_point", Tensor(DType::kInt32, {1})}};
  EXPECT_TRUE(FailsWith([&] { session.Run(inputs); }, {"'fake'", "the scale 0"}));
}

}  // namespace
}  // namespace octavo::affine
