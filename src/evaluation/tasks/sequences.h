#pragma once

#include <optional>
#include <span>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

/// The class that stands for no symbol, if a float32 output has a recognizer's scores for each step
/// of one sequence. That is the first or the last class, and it wins often.
std::optional<int64_t> FindBlank(const Tensor& output);

/// CTC's best path: each step's top class, without repeats and blanks.
std::vector<int64_t> DecodeSymbols(const Tensor& output, int64_t blank);

/// Levenshtein's.
int64_t EditDistance(std::span<const int64_t> a, std::span<const int64_t> b);

}  // namespace octavo
