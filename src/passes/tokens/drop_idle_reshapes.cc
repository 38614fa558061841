// A view of a value under the shape that it has hides which axis holds the tokens.

#include "passes/pass.h"
#include "passes/tokens/shape_probe.h"

namespace octavo {

void DropIdleReshapes(Pass& pass) {
  std::optional<ShapeProbes> probes;
  for (const NodePtr& node : pass.graph().nodes()) {
    if (!IsReshape(*node) || !pass.IsFloat32({node})) continue;
    if (!probes) probes.emplace(pass.graph());
    const Value data = node->inputs()[0];
    // A model may be run on another batch than it declares, which the probes then did not try.
    if (probes->RankOf(data) != 3 || probes->FixedDim(data, 0) || !probes->SameShape({node}, data))
      continue;
    pass.Replace(node, [data](const Rewriter& rewriter) { return rewriter.Map(data); });
  }
}

}  // namespace octavo
