#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/onnx/message.h"

namespace octavo::onnx_io {

/// "node 'conv1' (Conv)", for messages.
std::string Describe(const OnnxNode& node);
/// A node without a name goes by its first output's.
const std::string& NameOf(const OnnxNode& node);

/// The subgraphs in a node's attributes.
std::vector<const OnnxGraph*> Subgraphs(const OnnxNode& node);
/// The tensors that a node reads, its subgraphs included.
std::vector<std::string> TensorsRead(const OnnxNode& node);

/// Replaces each call of one of the model's own functions by the function's body.
void InlineFunctions(OnnxModel& model);

/// Makes the named tensors, or the first outputs of the named nodes, the graph's outputs.
void CutAt(OnnxGraph& graph, const std::vector<std::string>& names);

/// The nodes that the outputs need, each after those that it reads. A cycle, and a tensor with no
/// source or two, are errors.
std::vector<const OnnxNode*> NeededNodes(const OnnxGraph& graph);

/// Throws one error for all the operators that are not supported, each with a node and the tensors
/// to cut at.
void RequireSupport(const std::vector<const OnnxNode*>& nodes,
                    const std::function<bool(const OnnxNode&)>& is_supported,
                    bool in_subgraphs_too = false);

}  // namespace octavo::onnx_io
