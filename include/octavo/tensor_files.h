#pragma once

#include <memory>
#include <string>
#include <vector>

#include "octavo/data_source.h"
#include "octavo/read_options.h"
#include "octavo/tensor.h"

namespace octavo {

/// Reads a .npy, .npz, safetensors or .params file, told apart by content. The one array of a .npy
/// file has the name "".
OCTAVO_API TensorMap ReadTensors(const std::string& path);

/// Writes the format that the extension names, whole or not at all: .npz, .safetensors, or .npy for
/// one tensor. NumPy has no bfloat16, so its formats get float32 instead.
OCTAVO_API void WriteTensors(const std::string& path, const TensorMap& tensors);

/// Streams a .npy, .npz or safetensors file as a data set, with samples along the first axis. It
/// reads the arrays that `inputs` names or, for a model with one input, the only array there is. An
/// array named "label", "labels" or "y" holds class numbers.
OCTAVO_API std::unique_ptr<DataSource> OpenTensors(const std::string& path,
                                                   const std::vector<std::string>& inputs = {},
                                                   const ReadOptions& options = {});

}  // namespace octavo
