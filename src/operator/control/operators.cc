#include "operator/control/operators.h"

#include "operator/control/families.h"

namespace octavo {

void RegisterControlOperators(Registry& registry) {
  RegisterFlowOperators(registry);
  RegisterSelectionOperators(registry);
  RegisterSuppressionOperator(registry);
  RegisterTensorSequenceOperators(registry);
}

}  // namespace octavo
