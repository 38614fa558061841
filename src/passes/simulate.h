#pragma once

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// The float graph that computes what a quantized one does, to one step in each layer.
///
/// Each quantized node becomes its reference operator, followed by an ordinary operator for each
/// step of its epilogue. An 8-bit value keeps its name and becomes the output of a fake_quantize,
/// or of a quantize and dequantize if its range is found at run time. Constant weights become
/// fake_quantize(their real values), per output channel. int32 values are not rounded.
Graph Simulate(const Graph& quantized, const Registry& registry);

}  // namespace octavo
