#pragma once

#include "formats/onnx/message.h"

namespace octavo::onnx_io {

/// Marks a Squeeze without axes that must give a fixed rank, and so leaves open dimensions alone.
inline constexpr const char* kKeepsOpenAxesKey = "__keeps_open_axes__";

/// Throws for an attribute that the node's rule does not know, such as one of a newer opset, since
/// leaving it out could change the result.
void RequireKnownAttributes(const OnnxNode& node);

}  // namespace octavo::onnx_io
