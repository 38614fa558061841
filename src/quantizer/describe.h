#pragma once

#include <span>

#include "octavo/report.h"
#include "quantizer/recipe.h"

namespace octavo {

/// Fills in the layers and the INT8 share of a report. Without samples, `statistics` is empty and
/// no error is measured.
void DescribeModel(const Int8Model& model, const Statistics& statistics,
                   std::span<const Sample> samples, Report& report);

}  // namespace octavo
