#include "cli/advice.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "cli/paths.h"
#include "cli/terminal.h"
#include "octavo/report.h"

namespace octavo::cli {

std::string WithFlagNames(std::string message) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kFlags = {
      {{"calib_mode \"auto\"", "--calib-mode auto"},
       {"calib_mode", "--calib-mode"},
       {"exclude_after", "--exclude-after"},
       {"exclude those layers", "--exclude those layers"},
       {"max_accuracy_drop", "--max-accuracy-drop"},
       {"max_edit_distance", "--max-edit-distance"},
       {"min_agreement", "--min-agreement"},
       {"min_iou", "--min-iou"},
       {"min_map", "--min-map"},
       {"min_sqnr", "--min-sqnr"},
       {"sample_axes", "--sample-axis"}}};
  for (const auto& [name, flag] : kFlags) {
    for (size_t at = 0; (at = message.find(name, at)) != std::string::npos; at += name.size()) {
      // A user's names stand in quotes, and paths go on with a dot or a slash.
      const size_t end = at + name.size();
      const char next = end < message.size() ? message[end] : ' ';
      if ((at > 0 && message[at - 1] != ' ') ||
          std::string_view(" =:,").find(next) == std::string::npos)
        continue;
      if (next == '=') message[end] = ' ';
      message.replace(at, name.size(), flag);
    }
  }
  return message;
}

void WarnOfScale(const Preprocess& preprocess) {
  if (const auto warning = ScaleWarning(preprocess)) Complain("warning: " + *warning);
}

void WarnOfVnni(const Model& model, const std::vector<std::string>& files) {
  if (files.empty() || Extension(files[0]) != ".onnx" ||
      !ReportOf(model).value_or(Report()).needs_vnni.value_or(false))
    return;
  Complain("warning: " + files[0] +
           " has weights that are made for VNNI. On a CPU without it, other runtimes may overflow "
           "on it and give wrong results");
}

}  // namespace octavo::cli
