#pragma once

#include <string_view>

#include "octavo/report.h"

namespace octavo {

/// Where a model's metadata holds its report, as JSON.
inline constexpr const char* kReportKey = "octavo.report";

Report ReportFromJson(std::string_view text);

/// Where it holds the report's pictures, until it is saved.
inline constexpr const char* kPicturesKey = "octavo.pictures";

std::string PicturesToJson(const std::vector<SamplePicture>& pictures);
std::vector<SamplePicture> PicturesFromJson(std::string_view text);

}  // namespace octavo
