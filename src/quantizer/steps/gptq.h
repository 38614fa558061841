#pragma once

#include <map>
#include <span>
#include <string>

#include "quantizer/recipe.h"

namespace octavo {

/// Runs the samples through the INT8 model, gathers what each layer's weights meet, and rounds them
/// with RoundWithGptq. Returns them by layer name. A layer whose input has no fixed range is
/// left out.
std::map<std::string, QuantizedWeights> GptqWeights(const Int8Model& model,
                                                    std::span<const Sample> samples);

}  // namespace octavo
