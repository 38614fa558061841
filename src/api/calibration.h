#pragma once

#include "graph/graph.h"
#include "octavo/model.h"

namespace octavo {

/// The folded graph, which calibration observes. Throws if the model is quantized already.
Graph FoldedFloatGraph(const Model& model);

/// Throws unless an options struct's `threads` is sensible.
void CheckThreads(int threads);

}  // namespace octavo
