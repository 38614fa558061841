#pragma once

#include <optional>
#include <span>
#include <vector>

#include "quantizer/recipe.h"

namespace octavo {

/// As LayerReport's fields of these names.
struct LayerError {
  std::optional<double> own_sqnr_db;
  std::optional<double> output_sqnr_db;
};

/// By node id of the planned graph, on the first few samples. It costs three runs of the model,
/// however deep that is. With corrected biases, a channel's mean error is not counted as a layer's
/// own.
std::vector<LayerError> MeasureLayerErrors(const Int8Model& model, std::span<const Sample> samples);

}  // namespace octavo
