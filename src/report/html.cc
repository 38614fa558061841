#include <array>

#include "core/text.h"
#include "report/charts.h"
#include "report/wording.h"

namespace octavo {
namespace {

constexpr std::string_view kHead = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Octavo quantization report</title>
<link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; --ink: #1c2430; --faint: #667085; --rule: #e2e6ec; --paper: #fff;
        --bar: #4a7fc1; --line: #d9661f; --range: #dcefdc; --alarm: #fdecea; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --faint: #98a2b3; --rule: #303846; --paper: #161b22; --bar: #6a9fe0;
          --line: #f0883e; --range: #21402a; --alarm: #4a2320; }
}
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 1160px; margin: 24px auto; padding: 0 24px; }
h1 { font-size: 22px; margin: 0 0 12px; }
h2 { font-size: 16px; margin: 22px 0 4px; }
p { margin: 4px 0; color: var(--faint); }
.warning { color: var(--ink); background: var(--alarm); padding: 8px 12px; border-radius: 4px; }
.side-by-side { display: flex; flex-wrap: wrap; gap: 0 56px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 2px 14px 2px 0; }
th { color: var(--faint); font-weight: 500; white-space: nowrap; }
#layers { width: 100%; }
#layers th { position: sticky; top: 0; background: var(--paper); }
#layers td { border-top: 1px solid var(--rule); }
#layers td:nth-child(2) { overflow-wrap: anywhere; min-width: 10em; }
#layers td[data-key] { white-space: nowrap; }
#layers button { all: unset; cursor: pointer; }
#layers button:focus-visible { outline: auto; }
[aria-sort=ascending] button::after { content: " \25B2"; }
[aria-sort=descending] button::after { content: " \25BC"; }
figure { margin: 8px 0; }
figure img { margin-right: 8px; max-width: 48%; }
svg { display: block; }
svg text { font-size: 11px; fill: var(--faint); }
.grid { stroke: var(--rule); }
.bar { fill: var(--bar); }
.line { fill: none; stroke: var(--line); stroke-width: 2; }
.range { fill: var(--range); }
</style>
<h1>Octavo quantization report</h1>
)html";

constexpr std::string_view kSortScript = R"html(<script>
const table = document.getElementById("layers");
for (const header of table.tHead.rows[0].cells) {
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rows = [...table.tBodies[0].rows].sort((first, second) => {
      const a = first.cells[header.cellIndex], b = second.cells[header.cellIndex];
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      return sign * ("key" in a.dataset ? a.dataset.key - b.dataset.key
                     : a.textContent.localeCompare(b.textContent, "en", {numeric: true}));
    });
    for (const row of rows) table.tBodies[0].append(row);
  });
}
</script>
</html>
)html";

std::string FactRow(std::string_view label, std::string_view fact) {
  return Cat("<tr><th>", EscapeHtml(label), "<td>", EscapeHtml(fact), '\n');
}

std::string Section(std::string_view title, const std::string& rows) {
  return rows.empty() ? "" : Cat("<div><h2>", title, "</h2><table>\n", rows, "</table></div>\n");
}

std::string StepsAndOutputs(const Report& report) {
  std::string steps;
  for (const StepReport& step : report.steps) {
    steps += FactRow(step.name, Cat(FormatFixed(step.sqnr_db, 1), " dB, ", VerdictText(step)));
  }
  std::string outputs;
  for (const OutputScore& score : report.fidelity.value_or(Fidelity()).outputs) {
    outputs += FactRow(score.name, ScoreText(score));
  }
  return Cat("<div class='side-by-side'>", Section("Steps", steps), Section("Outputs", outputs),
             "</div>\n");
}

std::string PicturesSection(const Report& report) {
  if (report.pictures.empty()) return "";
  std::string html =
      "<h2>The worst samples</h2><p>Float on the left, INT8 on the right. A colour is a "
      "class.</p>\n";
  for (const SamplePicture& picture : report.pictures) {
    html +=
        Cat("<figure><img alt='Float' src='data:image/png;base64,", EscapeHtml(picture.float_png),
            "'><img alt='INT8' src='data:image/png;base64,", EscapeHtml(picture.int8_png),
            "'><figcaption>", EscapeHtml(picture.caption), "</figcaption></figure>\n");
  }
  return html;
}

std::string LayerRow(const LayerReport& layer, size_t depth) {
  const Range range = layer.range.value_or(Range());
  // The numbers by which columns sort. The others sort by their text.
  const std::array<std::optional<double>, kLayerColumns.size()> keys = {
      std::nullopt,
      std::nullopt,
      std::nullopt,
      static_cast<double>(range.max) - range.min,
      layer.clipped_share,
      layer.own_sqnr_db.value_or(0),
      layer.output_sqnr_db.value_or(0)};
  const auto cells = LayerCells(layer);
  std::string row = Cat("<tr><td data-key='", depth, "'>", depth);
  for (size_t i = 0; i < cells.size(); ++i) {
    row += keys[i] ? Cat("<td data-key='", *keys[i], "'>") : "<td>";
    row += EscapeHtml(cells[i]);
  }
  return Cat(row, "<td>", HistogramChart(layer), '\n');
}

std::string LayerTable(const Report& report) {
  std::string html =
      "<h2>Layers</h2><p>Click a heading to sort. Histograms count non-zero values on a log scale; "
      "the chosen range is shaded.</p>\n<table id='layers'><thead><tr><th><button>#</button>";
  for (const char* column : kLayerColumns) html += Cat("<th><button>", column, "</button>");
  html += "<th>histogram</thead><tbody>\n";
  for (size_t i = 0; i < report.layers.size(); ++i) html += LayerRow(report.layers[i], i);
  return html + "</tbody></table>\n";
}

}  // namespace

std::string ToHtml(const Report& report) {
  std::string html(kHead);
  for (const std::string& warning : report.warnings) {
    html += Cat("<p class='warning'>", EscapeHtml(warning), "</p>\n");
  }
  html += "<table>\n";
  for (const auto& [label, fact] : SummaryOf(report)) html += FactRow(label, fact);
  html += "</table>\n" + StepsAndOutputs(report) + PicturesSection(report);
  if (const std::string chart = DepthChart(report); !chart.empty()) {
    html +=
        Cat("<h2>Error by depth</h2><p>Bars: the error that each layer adds on its own. Line: "
            "the error of its output, with all that came before. Higher is worse.</p>\n",
            chart, '\n');
  }
  return Cat(html, LayerTable(report), kSortScript);
}

}  // namespace octavo
