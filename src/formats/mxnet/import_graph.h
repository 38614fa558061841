#pragma once

#include <string>
#include <vector>

#include "formats/mxnet/symbol_file.h"
#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

struct ImportOptions {
  /// Names of values or nodes. The graph then holds them, and no operator after them need be known.
  std::vector<std::string> wanted;
  /// Variables that become constants, by "arg:" or "aux:" and their name. May be null.
  const TensorMap* constants = nullptr;
};

/// Makes the nodes of a file. One error lists all the operators that the registry lacks.
Graph ImportGraph(SymbolFile file, const Registry& registry, const ImportOptions& options = {});

}  // namespace octavo
