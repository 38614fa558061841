#pragma once

#include <string>
#include <vector>

#include "formats/mxnet/symbol_file.h"
#include "graph/registry.h"

namespace octavo {

// MXNet's INT8 operators mean other things by a range than Octavo's, and keep most weights in
// float32. So a network of them is read as the float one that it stands for, with two annotations
// from which RestoreInt8 makes Octavo's own once the weights are there.

/// On a node that ran in INT8.
inline constexpr const char* kInt8Key = "__mxnet_int8__";
/// On the `_copy` that takes the name of each of MXNet's INT8 nodes: the calibrated (min, max) of
/// its value, or () if it has none.
inline constexpr const char* kInt8RangeKey = "__mxnet_range__";

/// A graph with no INT8 layer that has weights handles raw codes and ranges, so its operators
/// become their namesakes in Octavo.
void RenameLoneInt8Operators(FileGraph& graph);

/// Whether this is one of MXNet's fused or INT8 operators.
bool NeedsLowering(const std::string& op);
/// Whether the outputs after its first are a range.
bool WritesFileRange(const std::string& op);
/// The float values that such a node stands for. Inputs that are the range of another such node are
/// null. `subgraph` is the output of the graph inside a fused node.
std::vector<Value> Lower(const FileNode& node, const std::vector<Value>& inputs,
                         const Value& subgraph, const Registry& registry);

}  // namespace octavo
