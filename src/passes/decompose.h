#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// Spells out each node that its operator can decompose and `wanted` picks, and then its parts.
Graph Decompose(Graph graph, const Registry& registry, bool (*wanted)(const Node&));

}  // namespace octavo
