#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// Turns what was an INT8 network in MXNet's file, now bound to its weights, into Octavo's INT8
/// operators with the file's ranges. Returns any other graph as it is.
Graph RestoreInt8(const Graph& graph, const Registry& registry);

}  // namespace octavo
