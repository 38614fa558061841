#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo::onnx_io {

/// QuantizeLinear has no form with a range for each token, so such layers become arithmetic round a
/// MatMulInteger, and tables a Gather of codes and one of scales.
Graph SpellOutTokenLayers(const Graph& graph, const Registry& registry);
/// The way back.
Graph RestoreTokenLayers(const Graph& graph, const Registry& registry);

}  // namespace octavo::onnx_io
