#include "graph/axis_roles.h"

#include "octavo/ops.h"
#include "support/models.h"
#include "support/testing.h"

namespace octavo {
namespace {

constexpr std::nullopt_t kNone = std::nullopt;

/// By node name, for its first output.
std::map<std::string, AxisRoles> RolesIn(const Symbol& net, const ShapeMap& inputs) {
  const Model model = RandomModel(net, inputs);
  const Graph& graph = model.graph();
  const std::vector<AxisRoles> roles = FindAxisRoles(graph, Infer(graph, WithShapes(inputs)));
  std::map<std::string, AxisRoles> named;
  for (const NodePtr& node : graph.nodes()) named[node->name()] = roles[graph.IdOf(Value{node})];
  return named;
}

Symbol ProjectTokens(const Symbol& x, const std::string& name) {
  return FullyConnected(x, {.num_hidden = 6, .flatten = false, .name = name});
}

TEST(AxisRoles, FollowPatchesThroughAReshapeAndATranspose) {
  Symbol x = Call("transpose", {Variable("data")}, {{"axes", "(0, 3, 1, 2)"}});
  x = Convolution(x, {.kernel = {2, 2}, .num_filter = 5, .stride = {2, 2}, .name = "patches"});
  x = Call("Reshape", {x}, {{"shape", "(0, 0, -1)"}}, {"flat"});
  x = Call("transpose", {x}, {{"axes", "(2, 0, 1)"}}, {"tokens"});
  x = Call("LayerNorm", {ProjectTokens(x, "fc")}, {}, {"norm"});
  for (const int64_t batch : {1, 3}) {
    const auto roles = RolesIn(x, {{"data", {batch, 8, 8, 3}}});
    EXPECT_EQ(roles.at("data"), (AxisRoles{0, kNone, 3}));
    EXPECT_EQ(roles.at("flat"), (AxisRoles{0, 2, 1}));
    EXPECT_EQ(roles.at("tokens"), (AxisRoles{1, 0, 2}));
    EXPECT_EQ(roles.at("norm"), (AxisRoles{1, 0, 2}));
  }
}

TEST(AxisRoles, TimeMayComeFirstAndAnInputMayBeShared) {
  const Symbol scaled = Call("broadcast_mul", {Variable("data"), Variable("gain")});
  const Symbol net = Call("softmax", {ProjectTokens(scaled, "fc")}, {{"axis", "0"}}, {"over_time"});
  const auto roles = RolesIn(net, {{"data", {7, 3, 4}}, {"gain", {4}}});
  EXPECT_EQ(roles.at("data"), (AxisRoles{1, 0, 2}));
  EXPECT_EQ(roles.at("gain"), (AxisRoles{kNone, kNone, 0}));
  EXPECT_EQ(roles.at("over_time").sample, 1);
}

TEST(AxisRoles, SamplesSurviveBeingMergedWithHeads) {
  const Symbol heads =
      Call("Reshape", {ProjectTokens(Variable("data"), "fc")}, {{"shape", "(0, 0, 2, 3)"}});
  Symbol x = Call("transpose", {heads}, {{"axes", "(0, 2, 1, 3)"}});
  x = Call("Reshape", {x}, {{"shape", "(-3, 0, 0)"}});
  const Symbol scores = Call("batch_dot", {x, x}, {{"transpose_b", "1"}}, {"scores"});
  const auto roles = RolesIn(Call("Reshape", {scores}, {{"shape", "(-1, 2, 5, 5)"}}, {"split"}),
                             {{"data", {3, 5, 4}}});
  for (const char* name : {"data", "scores", "split"}) EXPECT_EQ(roles.at(name).sample, 0) << name;
  EXPECT_EQ(roles.at("scores").token, 1);
}

TEST(AxisRoles, NoAxisHoldsSamplesThatMeet) {
  const Symbol x = FullyConnected(Variable("data"), {.num_hidden = 4});
  EXPECT_EQ(
      RolesIn(Call("dot", {x, x}, {{"transpose_b", "1"}}), {{"data", {4, 4}}}).at("data").sample,
      kNone);
}

}  // namespace
}  // namespace octavo
