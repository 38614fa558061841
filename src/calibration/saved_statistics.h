#pragma once

#include "calibration/calibration_data.h"

namespace octavo {

/// Whether the extremes of `part` lie within those of `whole`, but for rounding. Channels are
/// compared one by one if both have as many.
bool Covers(const ValueStatistics& whole, const ValueStatistics& part);

/// The calibration with statistics for every value of `folded`. Those that were saved are of the
/// graph that the passes made then, so any that is missing, or is of other channels, is taken anew
/// from the kept samples.
CalibrationData WithCurrentStatistics(CalibrationData calibration, const Graph& folded);

}  // namespace octavo
