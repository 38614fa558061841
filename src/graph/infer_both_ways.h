#pragma once

#include "graph/infer.h"

namespace octavo {

/// Infer, and then shapes in both directions until nothing more follows. It is for graphs that are
/// being built: once every input has a shape, Infer finds as much in less time.
GraphFacts InferBothWays(const Graph& graph, const InfoMap& known = {});

}  // namespace octavo
