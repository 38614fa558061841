#include "operator/nn/operators.h"

namespace octavo {

void RegisterNnOperators(Registry& /*registry*/) {}

}  // namespace octavo
