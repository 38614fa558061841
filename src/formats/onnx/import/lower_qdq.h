#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo::onnx_io {

/// Replaces each float operator that reads dequantized values by its quantized form, with the
/// scales of the quantize_v2 nodes round it. Other graphs come back as they are.
Graph LowerQdq(const Graph& graph, const Registry& registry);

}  // namespace octavo::onnx_io
