#pragma once

#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {

struct ScaledCodes {
  Value codes;
  Value scale;
  /// Null stands for 0.
  Value zero_point;
};

/// The matrix product of two real values, from the exact sums of their codes.
Value RealProduct(NodeImport& in, const ScaledCodes& a, const ScaledCodes& b);

}  // namespace octavo::onnx_io
