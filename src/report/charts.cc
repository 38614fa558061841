#include "report/charts.h"

#include <algorithm>
#include <cmath>

#include "core/range.h"
#include "core/text.h"
#include "report/wording.h"

namespace octavo {
namespace {

std::string Pixels(double position) { return FormatFixed(position, 1); }

/// Places (layer, dB) on the depth chart. Error grows upwards, so the decibels fall.
struct DepthAxes {
  static constexpr double kWidth = 1100;
  static constexpr double kHeight = 230;
  static constexpr double kLeft = 52;
  static constexpr double kTop = 10;
  static constexpr double kBottom = kHeight - 10;
  /// Cleaner layers sit on the floor.
  static constexpr double kCleanest = 60;

  double layers = 1;
  double noisiest = 0;

  double Pitch() const { return (kWidth - kLeft) / layers; }
  double X(size_t layer) const { return kLeft + (static_cast<double>(layer) + 0.5) * Pitch(); }
  double Y(double decibels) const {
    const double share =
        (std::clamp(decibels, noisiest, kCleanest) - noisiest) / (kCleanest - noisiest);
    return kTop + share * (kBottom - kTop);
  }
};

std::string Grid(const DepthAxes& axes) {
  std::string svg;
  for (auto decibels = static_cast<int>(axes.noisiest); decibels <= DepthAxes::kCleanest;
       decibels += 10) {
    const std::string y = Pixels(axes.Y(decibels));
    svg += Cat("<path class='grid' d='M", DepthAxes::kLeft, ' ', y, 'H', DepthAxes::kWidth,
               "'/><text x='", DepthAxes::kLeft - 6, "' y='", y, "' dy='4' text-anchor='end'>",
               decibels, " dB</text>");
  }
  return svg;
}

}  // namespace

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      escaped += Cat("&#", int{c}, ';');
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string DepthChart(const Report& report) {
  if (LayersByOwnError(report).empty()) return "";
  double noisiest = 10;
  for (const LayerReport& layer : report.layers) {
    noisiest =
        std::min({noisiest, layer.own_sqnr_db.value_or(10), layer.output_sqnr_db.value_or(10)});
  }
  const DepthAxes axes{static_cast<double>(report.layers.size()),
                       10 * std::floor(std::max(noisiest, -20.0) / 10)};
  const double bar_width = std::min(0.7 * axes.Pitch(), 24.0);
  std::string bars;
  std::string points;
  for (size_t i = 0; i < report.layers.size(); ++i) {
    const LayerReport& layer = report.layers[i];
    if (layer.output_sqnr_db) {
      points += Cat(Pixels(axes.X(i)), ',', Pixels(axes.Y(*layer.output_sqnr_db)), ' ');
    }
    if (!layer.own_sqnr_db) continue;
    const double top = axes.Y(*layer.own_sqnr_db);
    bars += Cat("<rect class='bar' x='", Pixels(axes.X(i) - bar_width / 2), "' y='", Pixels(top),
                "' width='", FormatFixed(bar_width, 3), "' height='",
                Pixels(DepthAxes::kBottom - top), "'><title>", EscapeHtml(layer.name), ": ",
                FormatFixed(*layer.own_sqnr_db, 1), " dB</title></rect>");
  }
  return Cat("<svg id='depth' role='img' aria-label='Error by depth' viewBox='0 0 ",
             DepthAxes::kWidth, ' ', DepthAxes::kHeight, "'>", Grid(axes), bars,
             "<polyline class='line' points='", points, "'/></svg>");
}

std::string HistogramChart(const LayerReport& layer) {
  constexpr double kWidth = 160;
  constexpr double kHeight = 24;
  const Range shown = Union(layer.observed, layer.range.value_or(layer.observed));
  const double width = static_cast<double>(shown.max) - shown.min;
  if (layer.histogram.empty() || !(width > 0)) return "";
  const auto x = [&](double value) { return (value - shown.min) / width * kWidth; };
  const auto level = [](int64_t count) {
    return std::log1p(static_cast<double>(std::max<int64_t>(count, 0)));
  };

  std::string svg =
      Cat("<svg class='histogram' width='", kWidth, "' height='", kHeight, "'><title>from ",
          ShortNumber(layer.observed.min), " to ", ShortNumber(layer.observed.max), "</title>");
  if (layer.range) {
    svg += Cat("<rect class='range' x='", Pixels(x(layer.range->min)), "' width='",
               Pixels(x(layer.range->max) - x(layer.range->min)), "' height='", kHeight, "'/>");
  }
  const double highest = std::max(level(std::ranges::max(layer.histogram)), 1.0);
  const double left = x(layer.observed.min);
  const double step =
      std::max(x(layer.observed.max) - left, 1.0) / static_cast<double>(layer.histogram.size());
  svg += Cat("<path class='bar' d='M", Pixels(left), ' ', kHeight);
  for (size_t i = 0; i < layer.histogram.size(); ++i) {
    svg += Cat('V', Pixels(kHeight * (1 - level(layer.histogram[i]) / highest)), 'H',
               Pixels(left + static_cast<double>(i + 1) * step));
  }
  return Cat(svg, 'V', kHeight, "Z'/></svg>");
}

}  // namespace octavo
