#pragma once

#include <string>

#include "octavo/tensor.h"

namespace octavo {

/// Reads a .npy, .npz or safetensors file, told apart by content. The one array of a .npy file has
/// the name "".
OCTAVO_API TensorMap ReadTensors(const std::string& path);

/// Writes the format that the extension names, whole or not at all: .npz, .safetensors, or .npy for
/// one tensor. NumPy has no bfloat16, so its formats get float32 instead.
OCTAVO_API void WriteTensors(const std::string& path, const TensorMap& tensors);

}  // namespace octavo
