#include "passes/fusion.h"

#include "graph/passes.h"
#include "passes/decompose.h"
#include "passes/pass.h"

namespace octavo {

Graph Fold(const Graph& graph, const Registry& registry) {
  const auto is_composite = [](const Node& node) { return node.op()->is_composite; };
  Graph folded = Verified("expand composites", graph, Decompose(graph, registry, is_composite));
  folded = Verified("fold constants", folded, FoldConstants(folded));
  const auto run = [&](std::string_view name, void (*find)(Pass&)) {
    Pass pass(folded, registry);
    find(pass);
    folded = pass.Finish(name);
  };
  run("remove identities", RemoveIdentities);
  folded = Verified("move channels first", folded, MoveChannelsFirst(folded, registry));
  run("use layer operators", UseLayerOperators);
  run("fold padding", FoldPadding);
  run("join activations", JoinActivations);
  run("fold scales backward", FoldScalesBackward);
  run("fold scales forward", FoldScalesForward);
  run("find residual adds", FindResidualAdds);
  return folded;
}

Graph Fuse(const Graph& folded, const Registry& registry) {
  Pass pass(folded, registry);
  FuseEpilogues(pass);
  return pass.Finish("fuse epilogues");
}

}  // namespace octavo
