#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// Folds constants, batch norms, and whatever else can move into weights or padding. Values that
/// remain keep their names. This is the graph that calibration observes.
Graph Fold(const Graph& graph, const Registry& registry);

/// Moves adds and activations into the epilogues of the layers before them. A fused node keeps the
/// layer's name, and its value takes the name of the last one that it absorbed.
Graph Fuse(const Graph& folded, const Registry& registry);

}  // namespace octavo
