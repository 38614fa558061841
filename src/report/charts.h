#pragma once

#include <string>
#include <string_view>

#include "octavo/report.h"

namespace octavo {

/// Printable, and safe between tags and inside a quoted attribute.
std::string EscapeHtml(std::string_view text);

/// SVG: each layer's own error and its output's, in running order. Empty if none was measured.
std::string DepthChart(const Report& report);
/// SVG: a layer's histogram on a log scale, over its chosen range. Empty if it has none.
std::string HistogramChart(const LayerReport& layer);

}  // namespace octavo
