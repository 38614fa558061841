#include "operator/nn/dropout.h"

#include "core/check.h"
#include "graph/properties.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"

namespace octavo {

void DropoutParams::Declare(Fields& fields) {
  fields.Optional("p", p, "The share of elements that training drops.");
  fields.Choice("mode", mode, {"training", "always"},
                "`always` would make inference random, and is refused unless p is 0.");
  fields.Ignored({"axes", "cudnn_off"});
}

void RegisterDropout(Registry& registry) {
  registry.Add({.name = "Dropout",
                .doc = "output = data\n\nIt drops elements only in training.",
                .parameters = ParametersOf<DropoutParams>(),
                .infer = InferLikeData,
                .prepare = [](const PrepareContext& context) -> std::vector<KernelCandidate> {
                  OCTAVO_REQUIRE(context.params<DropoutParams>().is_identity(),
                                 "mode 'always' drops elements at random, and Octavo runs only "
                                 "deterministic models; use mode 'training'");
                  return {ViewCandidate(context.layout(0))};
                },
                .axes = ElementwiseAxes,
                .movement =
                    [](const NodeFacts& facts) {
                      return facts.params<DropoutParams>().is_identity() ? Movement::kIdentity
                                                                         : Movement::kNone;
                    },
                .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
