#pragma once

namespace octavo {

class Registry;

/// Registers every family in this folder.
void RegisterTensorOperators(Registry& registry);

}  // namespace octavo
