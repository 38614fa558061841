#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// Turns the contents of an ONNX file into a graph with its weights bound. External data is read
/// from `folder` and below only; without a folder it is an error. `outputs`, if any, name the
/// tensors or nodes to cut at, before operators are checked.
Graph ReadOnnx(std::string_view bytes, const std::optional<std::string>& folder,
               const std::vector<std::string>& outputs, const Registry& registry);

/// The contents of an ONNX file for a float graph, or in QDQ form for a quantized one.
std::string WriteOnnx(const Graph& graph, const Registry& registry);

}  // namespace octavo
