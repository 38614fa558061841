#include "octavo/report.h"

#include "core/file.h"
#include "report/json.h"

namespace octavo {

std::optional<Report> ReportOf(const Model& model) {
  const auto text = model.metadata().find(kReportKey);
  if (text == model.metadata().end()) return std::nullopt;
  Report report = ReportFromJson(text->second);
  const auto pictures = model.metadata().find(kPicturesKey);
  if (pictures != model.metadata().end()) report.pictures = PicturesFromJson(pictures->second);
  return report;
}

void SaveReport(const Report& report, const std::string& path) {
  const std::string extension = Extension(path);
  if (extension == ".json") return WriteFile(path, ToJson(report) + '\n');
  WriteFile(path, extension == ".txt" ? ToText(report) : ToHtml(report));
}

}  // namespace octavo
