#pragma once

#include "formats/mxnet/symbol_file.h"
#include "graph/graph.h"

namespace octavo {

/// The two halves of a checkpoint.
struct ExportedGraph {
  SymbolFile symbol;
  /// The constants, by "arg:" or "aux:" and their name.
  TensorMap params;
};

/// Describes a graph so that ImportGraph gives it back. Its constants need unique names.
ExportedGraph ExportGraph(const Graph& graph);

}  // namespace octavo
