#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/registry.h"
#include "octavo/symbol.h"

namespace octavo {

/// Turns the contents of an ONNX file into a graph with its weights bound. External data is read
/// from `folder` and below, or what links there lead to; without a folder it is an error.
/// `outputs`, if any, name the tensors or nodes to cut at, before operators are checked.
Graph ReadOnnx(std::string_view bytes, const std::optional<std::string>& folder,
               const std::vector<std::string>& outputs, const Registry& registry);

/// The float graph that such a file spells out, with every rounding that it has.
Graph ArithmeticOfOnnx(const Graph& graph, const Registry& registry);

/// The contents of an ONNX file for a float graph, or in QDQ form for a quantized one.
/// `input_shapes` replace what those inputs declare.
std::string WriteOnnx(const Graph& graph, const Registry& registry,
                      const ShapeMap& input_shapes = {});

}  // namespace octavo
