#pragma once

#include <functional>
#include <string_view>

#include "core/file.h"
#include "octavo/tensor.h"

namespace octavo {

/// Whether `bytes` start as MXNet's own binary list of arrays does.
bool IsParamsFile(std::string_view bytes);

/// Reads any form of `.params`, NumPy's included. Sparse arrays become dense, and those without a
/// name get "0", "1" and so on.
TensorMap ReadParams(const InputFile& file);
inline TensorMap ParseParams(std::string_view bytes) { return ReadParams(InputFile::Of(bytes)); }

/// Passes on the contents of a `.params` file, a piece at a time.
void WriteParams(const TensorMap& params, const std::function<void(std::string_view)>& write);

}  // namespace octavo
