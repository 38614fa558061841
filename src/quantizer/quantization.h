#pragma once

#include "calibration/calibration_data.h"
#include "quantizer/recipe.h"

namespace octavo {

/// Takes a fused float graph to INT8 by the options' mode and budget. The result holds its report
/// and the data's metadata. `calibration` may be null if the mode is `none`.
Graph QuantizeFused(const Graph& fused, Quantizer quantizer, const CalibrationData* calibration,
                    const QuantizeOptions& options, const std::vector<std::string>& warnings);

}  // namespace octavo
