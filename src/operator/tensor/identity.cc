#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"

namespace octavo {

void RegisterIdentityOperators(Registry& registry) {
  const auto add = [&](const char* name, const char* alias, const char* doc) {
    registry.Add({.name = name,
                  .aliases = {alias},
                  .doc = doc,
                  .infer = InferShapeOfInput,
                  .prepare =
                      [](const PrepareContext& context) {
                        return std::vector{ViewCandidate(context.layout(0))};
                      },
                  .quantize = MoveDataRule,
                  .axes = ElementwiseAxes,
                  .movement = Moves<Movement::kIdentity>});
  };
  add("_copy", "identity", "The data, unchanged.");
  add("BlockGrad", "stop_gradient", "The data, unchanged. In training it stops the gradient.");
  add("MakeLoss", "make_loss", "The data, unchanged. In training it is a loss.");
}

}  // namespace octavo
