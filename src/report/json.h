#pragma once

#include <string_view>

#include "octavo/report.h"

namespace octavo {

/// Where a model's metadata holds its report, as JSON.
inline constexpr const char* kReportKey = "octavo.report";

Report ReportFromJson(std::string_view text);

}  // namespace octavo
