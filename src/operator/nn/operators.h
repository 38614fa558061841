#pragma once

namespace octavo {

class Registry;

/// Registers every family in this folder.
void RegisterNnOperators(Registry& registry);

}  // namespace octavo
