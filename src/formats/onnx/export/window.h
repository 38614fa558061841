#pragma once

#include "formats/onnx/export/exporter.h"
#include "operator/nn/window_params.h"

namespace octavo::onnx_io {

/// kernel_shape, strides, dilations, and auto_pad or pads.
OnnxAttributes WindowAttributes(Window window, AutoPad auto_pad);

/// ONNX has the channels first. These turn a tensor of the node's to that order, and back.
Name ToChannelsFirst(NodeExport& out, const WindowParams& params, const Name& tensor);
Name FromChannelsFirst(NodeExport& out, const WindowParams& params, const Name& tensor);

}  // namespace octavo::onnx_io
