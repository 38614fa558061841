#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo::onnx_io {

/// Replaces each layer that ONNX Runtime's dynamic quantization has written out, from
/// DynamicQuantizeLinear to the scale and the bias, by a quantized layer with a run-time range.
/// Weights with a zero point stay with the integer operator, since they would be rounded again.
Graph LowerDynamicLayers(const Graph& graph, const Registry& registry);

}  // namespace octavo::onnx_io
