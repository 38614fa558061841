#include "graph/passes.h"

#include <cmath>

#include "api/builtin_operators.h"
#include "graph/algorithms.h"
#include "graph/attributes.h"
#include "graph/rewrite.h"
#include "octavo/ops.h"
#include "support/testing.h"

namespace octavo {
namespace {

Graph GraphOf(const Symbol& symbol) { return Graph(NameOutputs(symbol.values())); }

TEST(Attributes, ReadsEverySpellingOfATuple) {
  for (const char* text : {"(3,3)", "[3, 3]", "(3L, 3L)", "(3,3,)", " (3, 3] "}) {
    EXPECT_EQ(ParseAttribute<Shape>(text), (Shape{3, 3})) << text;
  }
  for (const char* text : {"3", "(3)", "(3,)"}) EXPECT_EQ(ParseAttribute<Shape>(text), Shape{3});
  EXPECT_EQ(ParseAttribute<Shape>("()"), Shape{});
  EXPECT_EQ(ParseAttribute<OptionalInts>("(None, -1)"), (OptionalInts{std::nullopt, -1}));
  for (const char* text : {"(3", "(3,,3)", "(3 3)", "(99999999999999999999)"}) {
    EXPECT_TRUE(FailsWith([&] { ParseAttribute<Shape>(text); }, {"expected"})) << text;
  }
}

TEST(Attributes, FloatsReadBackBitForBit) {
  const Tensor values = RandomFloats({1000}, 1, -1e-3F, 1e-3F);
  for (const float value : values.values<float>()) {
    EXPECT_EQ(ParseAttribute<float>(FormatAttribute(value)), value);
  }
  EXPECT_EQ(ParseAttribute<float>("1e-300"), 0);
  EXPECT_EQ(ParseAttribute<float>("-1e300"), -HUGE_VALF);
}

TEST(Registry, RefusesANameThatIsTaken) {
  EXPECT_TRUE(FailsWith([] { Operators().Add({.name = "Pooling"}); }, {"'Pooling'", "already"}));
  EXPECT_TRUE(
      FailsWith([] { Operators().Add({.name = "fresh", .aliases = {"concat"}}); }, {"'concat'"}));
  EXPECT_EQ(Operators().Find("fresh"), nullptr);
}

TEST(Algorithms, OrdersVerticesAndNamesACycle) {
  const auto name = [](int vertex) { return "n" + std::to_string(vertex); };
  EXPECT_EQ(TopologicalOrder(3, std::vector<Edge>{{2, 0}, {0, 1}}, name), (std::vector{2, 0, 1}));
  EXPECT_TRUE(
      FailsWith([&] { TopologicalOrder(2, std::vector<Edge>{{1, 1}}, name); }, {"cycle", "'n1'"}));
  EXPECT_EQ(ConnectedComponents(4, std::vector<Edge>{{3, 1}}), (std::vector{0, 1, 2, 1}));
}

TEST(Rewrite, SharesWhatDidNotChangeAndKeepsOutputNames) {
  const Symbol relu = Activation(Variable("x"), {.name = "relu"});
  const Graph before = GraphOf(Flatten(Dropout(relu), {"flat"}));
  const Graph after = Rewrite(before, [](const NodePtr& node, const Rewriter& rewriter) {
    return node->Is("Dropout") ? std::vector{rewriter.Map(node->inputs()[0])}
                               : std::vector<Value>{};
  });
  ASSERT_EQ(after.nodes().size(), 3U);
  EXPECT_EQ(after.nodes()[1], relu.values()[0].node);
  EXPECT_EQ(after.outputs()[0].name, "flat_output");
}

TEST(Verified, CatchesAPassThatChangesAnOutput) {
  const Graph before = GraphOf(Flatten(Variable("x", {.shape = Shape{1, 2, 3}}), {"flat"}));
  const Graph after = Rewrite(before, [](const NodePtr& node, const Rewriter&) {
    return node->Is("Flatten") ? node->inputs() : std::vector<Value>{};
  });
  EXPECT_TRUE(FailsWith([&] { Verified("broken", before, after); },
                        {"'broken'", "'flat_output'", "(1, 6)", "(1, 2, 3)"}));
}

TEST(FoldConstants, LeavesOneConstantAndWhatReadsAnInput) {
  const Symbol weights = Activation(Variable("w") + Variable("w"));
  const Graph bound = BindParameters(GraphOf(Variable("x") + weights),
                                     {{"w", Tensor({2}, std::vector<float>{-1, 2})}});
  const Graph folded = FoldConstants(bound);
  ASSERT_EQ(folded.nodes().size(), 3U);
  EXPECT_EQ(Floats(*ConstantOf({folded.nodes()[1]})), (std::vector<float>{0, 4}));
}

TEST(MakeNamesUnique, KeepsWhatTheUserWroteInTheOrigins) {
  const Symbol first = Activation(Variable("x"), {.name = "act"});
  const Symbol taken = Activation(first, {.name = "act_1"});
  const Graph graph = MakeNamesUnique(GraphOf(Activation(taken, {.name = "act"}) + Variable("x")));
  EXPECT_EQ(graph.inputs().size(), 1U);
  const Node& second = *graph.nodes()[3];
  EXPECT_EQ(second.name(), "act_2");
  EXPECT_EQ(second.origins()[0].name, "act");
  EXPECT_NE(second.output_name(0), graph.nodes()[1]->output_name(0));
}

}  // namespace
}  // namespace octavo
