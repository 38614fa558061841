#pragma once

// Where the samples of a batch lie, if its shapes do not leave that to axis 0.

#include <map>
#include <string>

#include "graph/graph.h"
#include "octavo/data_source.h"

namespace octavo {

/// By the batch's keys, for the inputs that are cut: the axis that the user states, or else the one
/// that is inferred or has as many entries. Empty if the batch is one sample.
std::map<std::string, int> StatedSampleAxes(const Graph& graph, const TensorMap& batch,
                                            const Sampling& sampling);

/// Whether the entries along the first axis affect each other, as the steps of a sequence do. If
/// the operators' records do not rule that out, a float graph is tried on two of them.
bool RowsAffectEachOther(const Graph& graph, const TensorMap& batched, const TensorMap& shared);

}  // namespace octavo
