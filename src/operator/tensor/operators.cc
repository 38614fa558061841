#include "operator/tensor/operators.h"

#include "operator/tensor/families.h"

namespace octavo {

void RegisterTensorOperators(Registry& registry) {
  RegisterBinaryOperators(registry);
  RegisterBitOperators(registry);
  RegisterBoxOperators(registry);
  RegisterConcatOperators(registry);
  RegisterCreationOperators(registry);
  RegisterCumsumOperator(registry);
  RegisterDeterminantOperator(registry);
  RegisterIdentityOperators(registry);
  RegisterIndexingOperators(registry);
  RegisterMatrixOperators(registry);
  RegisterMultiBoxOperators(registry);
  RegisterOrderingOperators(registry);
  RegisterPadOperator(registry);
  RegisterRearrangeOperators(registry);
  RegisterReduceOperators(registry);
  RegisterRegionOperators(registry);
  RegisterReshapeOperators(registry);
  RegisterSliceOperators(registry);
  RegisterSplitOperators(registry);
  RegisterUnaryOperators(registry);
  RegisterWhereOperators(registry);
}

}  // namespace octavo
