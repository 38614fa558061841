#pragma once

namespace octavo {

class Registry;

/// MXNet's operators that are formulas of others.
void RegisterMxnetOperators(Registry& registry);

}  // namespace octavo
