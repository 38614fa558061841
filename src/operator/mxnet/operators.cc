#include "operator/mxnet/operators.h"

#include "operator/mxnet/families.h"

namespace octavo {

void RegisterMxnetOperators(Registry& registry) {
  RegisterFusedRnn(registry);
  RegisterProposal(registry);
  RegisterSequenceOrder(registry);
}

}  // namespace octavo
