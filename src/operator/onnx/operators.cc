#include "operator/onnx/operators.h"

namespace octavo {

void RegisterOnnxOperators(Registry& /*registry*/) {}

}  // namespace octavo
