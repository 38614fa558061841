#pragma once

#include <string_view>

#include "core/file.h"
#include "formats/tensor/array_reader.h"
#include "octavo/tensor.h"

namespace octavo {

/// The format has no magic number: this looks for a JSON object after the header's length.
bool IsSafetensors(std::string_view bytes);
ArrayList ListSafetensors(const InputFile& input);
TensorMap ParseSafetensors(std::string_view bytes);
void WriteSafetensors(AtomicFile& file, const TensorMap& tensors);

}  // namespace octavo
