#include "operator/onnx/operators.h"

#include "operator/onnx/families.h"

namespace octavo {

void RegisterOnnxOperators(Registry& registry) {
  RegisterComputedShapeOperators(registry);
  RegisterConvIntegerOperator(registry);
  RegisterDynamicQuantizeOperator(registry);
  RegisterGatherScatterOperators(registry);
  RegisterMatMulIntegerOperator(registry);
  RegisterPoolIndicesOperator(registry);
  RegisterRecurrentOperators(registry);
  RegisterResizeOperator(registry);
}

}  // namespace octavo
