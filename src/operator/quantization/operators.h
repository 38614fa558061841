#pragma once

namespace octavo {

class Registry;

/// Registers every family in this folder.
void RegisterQuantizationOperators(Registry& registry);

}  // namespace octavo
