#pragma once

#include <string>
#include <vector>

#include "graph/quantize_plan.h"

namespace octavo {

/// By node id: why the options keep the node float, or "" if they do not.
std::vector<std::string> FindExclusions(const Graph& graph, const Registry& registry,
                                        const PlanOptions& options);

}  // namespace octavo
