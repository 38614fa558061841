#pragma once

namespace octavo {

class Registry;

// One for each file of this folder that defines operators.
void RegisterComputedShapeOperators(Registry& registry);
void RegisterConvIntegerOperator(Registry& registry);
void RegisterDynamicQuantizeOperator(Registry& registry);
void RegisterGatherScatterOperators(Registry& registry);
void RegisterGridSampleOperator(Registry& registry);
void RegisterMatMulIntegerOperator(Registry& registry);
void RegisterPoolIndicesOperator(Registry& registry);
void RegisterRandomOperator(Registry& registry);
void RegisterRecurrentOperators(Registry& registry);
void RegisterSpectrumOperator(Registry& registry);
void RegisterResizeOperator(Registry& registry);

}  // namespace octavo
