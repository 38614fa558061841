#pragma once

#include <map>
#include <optional>
#include <string>

#include "octavo/tensor.h"

namespace octavo::onnx_io {

/// Reads the tensor that the entries "location", "offset" and "length" point to. A location outside
/// `folder`, by its spelling or through a link, is an error.
Tensor ReadExternalData(const std::map<std::string, std::string>& entries,
                        const std::optional<std::string>& folder, DType dtype, const Shape& shape);

}  // namespace octavo::onnx_io
