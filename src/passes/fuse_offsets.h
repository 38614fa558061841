#pragma once

#include "graph/graph.h"

namespace octavo {

/// Moves a scalar add on a model's input into the calibrated quantize_v2 that alone reads it.
Graph FuseOffsets(const Graph& graph);

}  // namespace octavo
