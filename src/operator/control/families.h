#pragma once

namespace octavo {

class Registry;

// One for each file of this folder that defines operators.
void RegisterFlowOperators(Registry& registry);
void RegisterSelectionOperators(Registry& registry);
void RegisterSuppressionOperator(Registry& registry);
void RegisterTensorSequenceOperators(Registry& registry);

}  // namespace octavo
