#pragma once

#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {

/// As ONNX's MatMul. It is a fully connected layer if `b` is a constant matrix.
Value MatrixProduct(NodeImport& in, const Value& a, const Value& b);
/// The window, filters and groups of a node whose weight is input 1.
Attributes ConvolutionAttributes(const NodeImport& in);

}  // namespace octavo::onnx_io
