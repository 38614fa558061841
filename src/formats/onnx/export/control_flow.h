#pragma once

#include "formats/onnx/export/exporter.h"

namespace octavo::onnx_io {

/// Moves the nodes of branches and loop bodies into subgraphs. The rules have left them in line,
/// as they are in Octavo's graph.
OnnxGraph NestControlFlow(OnnxGraph flat, NamePool& tensor_names);

}  // namespace octavo::onnx_io
