#include "operator/onnx/operators.h"

#include "operator/onnx/families.h"

namespace octavo {

void RegisterOnnxOperators(Registry& registry) {
  RegisterComputedShapeOperators(registry);
  RegisterConvIntegerOperator(registry);
  RegisterDynamicQuantizeOperator(registry);
  RegisterGatherScatterOperators(registry);
  RegisterGridSampleOperator(registry);
  RegisterMatMulIntegerOperator(registry);
  RegisterPoolIndicesOperator(registry);
  RegisterRandomOperator(registry);
  RegisterRecurrentOperators(registry);
  RegisterSpectrumOperator(registry);
  RegisterResizeOperator(registry);
}

}  // namespace octavo
