#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/mxnet/symbol_file.h"
#include "graph/registry.h"

namespace octavo {

/// Gives a subgraph's outputs, given a value for each of its variables in their order.
using SubgraphReader =
    std::function<std::vector<Value>(const FileGraph&, const std::vector<Value>&)>;

/// Whether it is `_foreach`, `_while_loop` or `_cond`.
bool IsMxnetControlFlow(const std::string& op);
/// The outputs of such a node, as Octavo's own branches and loops.
std::vector<Value> LowerControlFlow(const FileNode& node, const std::vector<Value>& inputs,
                                    const SubgraphReader& read, const Registry& registry);

}  // namespace octavo
