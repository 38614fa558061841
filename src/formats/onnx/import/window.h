#pragma once

#include "formats/onnx/import/importer.h"
#include "operator/nn/window_params.h"

namespace octavo::onnx_io {

/// ONNX's attributes of a window, with their defaults filled in.
WindowParams ReadWindow(const NodeImport& in, const Shape& kernel);
/// Leaves out what MXNet does not have wherever it is not needed, so that MXNet can read the node.
Attributes WindowAttributes(const WindowParams& window);

}  // namespace octavo::onnx_io
