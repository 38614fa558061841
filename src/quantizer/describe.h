#pragma once

#include <span>

#include "octavo/report.h"
#include "quantizer/recipe.h"

namespace octavo {

/// Fills in the layers, the INT8 share and the warnings of a report that has its fidelity. Without
/// samples, `statistics` is empty and no error is measured.
void DescribeModel(const Int8Model& model, const Statistics& statistics,
                   std::span<const Sample> samples, Report& report);

}  // namespace octavo
