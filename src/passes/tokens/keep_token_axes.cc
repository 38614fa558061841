// A linear layer that is written as a Gemm between two reshapes.

#include <algorithm>

#include "core/shape.h"
#include "passes/pass.h"
#include "passes/tokens/shape_probe.h"
#include "passes/tokens/token_readers.h"

namespace octavo {

void KeepTokenAxes(Pass& pass) {
  std::optional<ShapeProbes> probes;
  for (const NodePtr& layer : pass.graph().nodes()) {
    if (!layer->Is("FullyConnected") || !EpilogueOf(*layer).steps.empty()) continue;
    const NodePtr flatten = layer->inputs()[0].node;
    const NodePtr restore = SoleReader(pass.graph(), {layer});
    const Tensor* weights = FloatConstant(layer->input("weight"));
    if (weights == nullptr || restore == nullptr || !IsReshape(*restore) || !IsReshape(*flatten))
      continue;
    if (!probes) probes.emplace(pass.graph());
    const Value tokens = flatten->inputs()[0];
    const int rank = probes->RankOf(tokens);
    const auto keeps_tokens = [&](const GraphFacts& probe) {
      const Shape& before = *probe[tokens].shape;
      return probe[{restore}].shape == Shape{before[0], before[1], weights->shape()[0]} &&
             Product(before, 2, rank) == weights->shape()[1];
    };
    if (rank < 3 || probes->RankOf({flatten}) != 2 || !probes->All(keeps_tokens)) continue;
    pass.Replace(restore, [=, &pass](const Rewriter& rewriter) {
      Value rows = rewriter.Map(tokens);
      if (rank > 3) {
        rows =
            pass.registry().Apply("Reshape", flatten->name(), {rows},
                                  {{"shape", FormatAttribute(Shape{0, 0, weights->shape()[1]})}});
      }
      NodeSpec spec = Respecify(*layer, rewriter, {{"flatten", "False"}}, {{"data", rows}});
      StandFor(spec, std::vector{layer, restore});
      return Value{MakeNode(std::move(spec))};
    });
  }
}

}  // namespace octavo
