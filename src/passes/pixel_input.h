#pragma once

#include "graph/graph.h"
#include "octavo/image_set.h"

namespace octavo {

/// Makes a graph's only input uint8 pixels of shape (N, H, W, C). A table for each channel gives
/// the floats that `preprocess` would, or, where the graph quantizes them at once, their codes. The
/// result is for running only: no file can hold it.
Graph TakePixels(const Graph& graph, const Preprocess& preprocess);

}  // namespace octavo
