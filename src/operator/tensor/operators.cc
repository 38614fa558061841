#include "operator/tensor/operators.h"

namespace octavo {

void RegisterTensorOperators(Registry& /*registry*/) {}

}  // namespace octavo
