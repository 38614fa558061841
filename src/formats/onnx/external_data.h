#pragma once

#include <map>
#include <optional>
#include <string>

#include "octavo/tensor.h"

namespace octavo::onnx_io {

/// Reads the tensor that the entries "location", "offset" and "length" point to. A location that is
/// absolute or leaves `folder` by ".." is an error. Links are followed, since caches are made of
/// them.
Tensor ReadExternalData(const std::map<std::string, std::string>& entries,
                        const std::optional<std::string>& folder, DType dtype, const Shape& shape);

}  // namespace octavo::onnx_io
