#pragma once

#include "graph/registry.h"

namespace octavo {

/// The process's registry, which starts with the built-in operators.
Registry& Operators();

}  // namespace octavo
