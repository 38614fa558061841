#pragma once

#include <string>

#include "formats/mxnet/symbol_file.h"
#include "graph/graph.h"

namespace octavo {

/// Ties a graph to the names, types, shapes and values of the parameters saved with it.
std::string Checksum(const TensorMap& params);

/// A checkpoint, ready to write.
struct Checkpoint {
  std::string json;
  TensorMap params;
  std::string checksum;
};

Checkpoint MakeCheckpoint(const Graph& graph);

/// The JSON of a graph that has no constants.
std::string SymbolJson(const Graph& graph);

/// Whether some layer has weights that are not constants yet.
bool NeedsWeights(const Graph& graph);

/// Binds the parameters of a file that MXNet wrote, under any of its ways to name them. Throws if
/// they are not this graph's.
Graph BindMxnetParameters(const Graph& graph, const TensorMap& params);

}  // namespace octavo
