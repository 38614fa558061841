#include "operator/quantization/operators.h"

namespace octavo {

void RegisterQuantizationOperators(Registry& /*registry*/) {}

}  // namespace octavo
