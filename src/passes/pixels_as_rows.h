#pragma once

#include "graph/infer.h"
#include "graph/registry.h"

namespace octavo {

/// Spells each 1x1 convolution that sees a single pixel in `facts` as a fully connected layer on
/// each pixel, which can round that pixel at its own extremes.
Graph PixelsAsRows(const Graph& fused, const GraphFacts& facts, const Registry& registry);

}  // namespace octavo
