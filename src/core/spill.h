#pragma once

#include <optional>

#include "octavo/tensor.h"

namespace octavo {

/// A read-only copy in a nameless temporary file, which takes memory only while it is read.
/// nullopt if no such file can be written.
std::optional<Tensor> Spill(const Tensor& tensor);

/// Gives back the memory that reading such a copy took.
void ReleaseSpilled(const Tensor& spilled);

}  // namespace octavo
