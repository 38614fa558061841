#pragma once

namespace octavo {

class Registry;

// One for each file of this folder that defines operators.
void RegisterBinaryOperators(Registry& registry);
void RegisterBitOperators(Registry& registry);
void RegisterBoxOperators(Registry& registry);
void RegisterConcatOperators(Registry& registry);
void RegisterCreationOperators(Registry& registry);
void RegisterCumsumOperator(Registry& registry);
void RegisterDeterminantOperator(Registry& registry);
void RegisterIdentityOperators(Registry& registry);
void RegisterIndexingOperators(Registry& registry);
void RegisterMatrixOperators(Registry& registry);
void RegisterMultiBoxOperators(Registry& registry);
void RegisterOrderingOperators(Registry& registry);
void RegisterPadOperator(Registry& registry);
void RegisterRearrangeOperators(Registry& registry);
void RegisterReduceOperators(Registry& registry);
void RegisterRegionOperators(Registry& registry);
void RegisterReshapeOperators(Registry& registry);
void RegisterSliceOperators(Registry& registry);
void RegisterSplitOperators(Registry& registry);
void RegisterUnaryOperators(Registry& registry);
void RegisterWhereOperators(Registry& registry);

}  // namespace octavo
