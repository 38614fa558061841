#pragma once

#include "graph/node.h"
#include "graph/registry.h"

namespace octavo::onnx_io {

/// Without VNNI, ONNX Runtime adds neighbouring products of a row in 16 bits. Where a layer has an
/// odd number of channels, or reads a flattened map, those are not the pairs that the pair rule
/// binds. This gives a layer of a simulated model that computes the same and cannot saturate there.
NodePtr WithoutSaturation(const NodePtr& layer, const Registry& registry);

}  // namespace octavo::onnx_io
