#pragma once

#include <string>

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// The value that a value or node of the user's graph has in a graph that may since have been
/// fused and quantized. Adds the nodes that it takes to get it as real numbers.
GraphOutput IntermediateOutput(const Graph& graph, const Registry& registry,
                               const std::string& name);

}  // namespace octavo
