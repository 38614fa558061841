#pragma once

#include "formats/onnx/message.h"

namespace octavo::onnx_io {

/// Throws for an attribute that the node's rule does not know, such as one of a newer opset, since
/// leaving it out could change the result.
void RequireKnownAttributes(const OnnxNode& node);

}  // namespace octavo::onnx_io
