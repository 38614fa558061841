#pragma once

#include <functional>
#include <string_view>

#include "octavo/tensor.h"

namespace octavo {

/// Whether `bytes` start as MXNet's own binary list of arrays does.
bool IsParamsFile(std::string_view bytes);

/// Reads any form of `.params`, NumPy's included. Sparse arrays become dense, and those without a
/// name get "0", "1" and so on. `after_large_array` lets the caller give back what has been read.
TensorMap ParseParams(std::string_view bytes, const std::function<void()>& after_large_array = {});

/// Passes on the contents of a `.params` file, a piece at a time.
void WriteParams(const TensorMap& params, const std::function<void(std::string_view)>& write);

}  // namespace octavo
