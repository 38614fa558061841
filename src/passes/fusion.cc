#include "passes/fusion.h"

#include "graph/passes.h"
#include "passes/decompose.h"
#include "passes/pass.h"
#include "passes/tokens/token_readers.h"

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
  run("join norms", JoinNorms);
  folded = Verified("move channels first", folded, MoveChannelsFirst(folded, registry));
  run("use layer operators", UseLayerOperators);
  run("fold padding", FoldPadding);
  run("join activations", JoinActivations);
  run("join tanh GELU", JoinTanhGelu);
  run("fold scales backward", FoldScalesBackward);
  run("fold scales forward", FoldScalesForward);
  run("keep token axes", KeepTokenAxes);
  run("put batch first", PutBatchFirst);
  run("find attention", FindAttention);
  if (HasTokenLayers(folded)) {
    run("drop idle reshapes", DropIdleReshapes);
    run("narrow masks", NarrowMasks);
    run("read shapes early", ReadShapesEarly);
    folded = Verified("merge repeats", folded, MergeRepeats(folded));
  }
  run("cancel softmax transposes", CancelSoftmaxTransposes);
  run("find residual adds", FindResidualAdds);
  return folded;
}

Graph Fuse(const Graph& folded, const Registry& registry) {
  Pass pass(folded, registry);
  FuseEpilogues(pass);
  return pass.Finish("fuse epilogues");
}

}  // namespace octavo
