#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo::onnx_io {

/// The real numbers that 8-bit codes with one scale and zero point can stand for.
struct Grid {
  DType dtype = DType::kUInt8;
  QuantParams params;
  bool operator==(const Grid&) const = default;
};

/// Of a fake_quantize: uint8, int8 or int32, if its limits are just those of the type.
std::optional<DType> CodeType(const Node& fake_quantize);
/// nullopt unless the node is a fake_quantize to 8 bits with one constant scale and zero point.
std::optional<Grid> GridOf(const Node& node);

/// Arranges a simulated quantized model as other runtimes must find it to use integer kernels: each
/// layer has an int32 bias and is rounded straight after, with no activation in between.
Graph ToQdqForm(const Graph& simulated, const Registry& registry);

}  // namespace octavo::onnx_io
