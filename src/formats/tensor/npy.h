#pragma once

#include <string_view>

#include "core/file.h"
#include "formats/tensor/array_reader.h"
#include "octavo/tensor.h"

namespace octavo {

/// Whether `bytes` start as a .npy or .npz file does.
bool IsNumpyFile(std::string_view bytes);
/// The one array of a .npy file has the name "".
ArrayList ListNumpyArrays(const InputFile& file);
TensorMap ParseNumpyFile(std::string_view bytes);

void WriteNpy(AtomicFile& file, const Tensor& tensor);
void WriteNpz(AtomicFile& file, const TensorMap& tensors);

}  // namespace octavo
