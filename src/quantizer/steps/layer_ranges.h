#pragma once

#include <span>

#include "quantizer/recipe.h"

namespace octavo {

/// The model's graph, in which each INT8 layer whose epilogue does more than clip notes the range
/// of its sum before that epilogue. Octavo never rounds that value, but QDQ ONNX has to.
Graph NoteLayerRanges(const Int8Model& model, const Recipe& recipe, const Registry& registry,
                      std::span<const Sample> samples);

}  // namespace octavo
