#pragma once

#include "graph/graph.h"
#include "io/onnx/message.h"

namespace octavo::onnx_io {

// The names of open dimensions, such as "batch", travel in a model's metadata.

void StoreSymbols(const OnnxPort& port, Metadata& metadata);
/// An entry for each dimension of the input or output, empty where it has no name.
std::vector<std::string> FindSymbols(const Metadata& metadata, const std::string& port, int rank);
Metadata WithoutSymbols(Metadata metadata);

}  // namespace octavo::onnx_io
