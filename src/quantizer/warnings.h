#pragma once

#include <string>
#include <vector>

#include "calibration/calibration_data.h"
#include "octavo/quantize.h"
#include "octavo/report.h"

namespace octavo {

/// What came out badly in a report that is otherwise whole, and what to try. `calibration` may be
/// null.
std::vector<std::string> FindWarnings(const Report& report, const CalibrationData* calibration,
                                      const QuantizeOptions& options);

}  // namespace octavo
