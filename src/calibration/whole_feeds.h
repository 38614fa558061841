#pragma once

// A model with control flow, or with shapes that depend on data, does not show which of its axes
// keep samples apart. Its declared shapes have to.

#include "graph/graph.h"

namespace octavo {

/// Whether a batch is one sample as it is: some input starts with an axis of a fixed length above
/// 1, as a recurrent state or a single image does. Without dynamic nodes, that holds only beside a
/// first input that is declared, and given, as one row.
bool IsOneSample(const Graph& graph, const TensorMap& batch);

/// Whether a batch has an axis in front that the model's only input lacks, as for a detector that
/// takes one (channels, height, width) image.
bool IsStackOfInputs(const Graph& graph, const TensorMap& batch);

}  // namespace octavo
