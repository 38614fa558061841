#pragma once

#include "formats/onnx/message.h"
#include "graph/graph.h"

namespace octavo::onnx_io {

/// Annotates an input whose `__shape__` an ONNX file declared. A checkpoint's is only a hint, often
/// left over from training.
inline constexpr const char* kDeclaredKey = "__onnx_shape__";

// The names of open dimensions, such as "batch", travel in a model's metadata.

std::string SymbolsKey(const std::string& port);
void StoreSymbols(const OnnxPort& port, Metadata& metadata);
/// Gives the port the symbols that were stored under its name, and the sizes that it lacks.
void RestoreSymbols(OnnxPort& port, const Metadata& metadata);
Metadata WithoutSymbols(Metadata metadata);

}  // namespace octavo::onnx_io
