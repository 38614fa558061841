#pragma once

#include <optional>
#include <span>

#include "quantizer/recipe.h"

namespace octavo {

/// Before the layers with a range for each token, moves each channel's centre into the bias and
/// part of its spread into the weights (Xiao et al., 2022; Wei et al., 2023). The float result
/// stays the same. nullopt if no layer would gain.
std::optional<Recipe> ShiftAndScale(const Quantizer& quantizer, Recipe recipe,
                                    std::span<const Sample> samples);

}  // namespace octavo
