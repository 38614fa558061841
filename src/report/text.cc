#include "core/text.h"

#include <algorithm>

#include "evaluation/scoring.h"
#include "report/wording.h"

namespace octavo {
namespace {

/// A longer table shows only the layers that add the most error.
constexpr size_t kMostRows = 1000;
/// A longer cell pushes its own row to the right, and not all the others.
constexpr size_t kWidestColumn = 48;

using Table = std::vector<std::vector<std::string>>;

std::string Aligned(const Table& rows, std::string_view indent = "") {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), kWidestColumn));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      line.append(widths[i] - std::min(widths[i], row[i].size()) + 2, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string OutputsText(const Fidelity& fidelity) {
  Table rows;
  for (const OutputScore& score : fidelity.outputs) {
    rows.push_back({Printable(score.name), ScoreText(score)});
  }
  return Aligned(rows, "  ");
}

std::string LayersText(const Report& report) {
  std::vector<const LayerReport*> layers;
  for (const LayerReport& layer : report.layers) layers.push_back(&layer);
  std::string note;
  if (layers.size() > kMostRows) {
    layers = LayersByOwnError(report);
    layers.resize(std::min(layers.size(), kMostRows));
    note =
        Cat("The ", layers.size(), " of ", report.layers.size(), " layers that add most error:\n");
  }
  Table rows = {{kLayerColumns.begin(), kLayerColumns.end()}};
  for (const LayerReport* layer : layers) {
    const auto cells = LayerCells(*layer);
    rows.emplace_back(cells.begin(), cells.end());
  }
  return note + Aligned(rows);
}

std::string AccuracyText(const Accuracy& accuracy) {
  return Cat("top-1 ", FormatPercent(accuracy.top1, 2), ", top-5 ",
             FormatPercent(accuracy.top5, 2));
}

std::string AnnotatedText(const AnnotationScore& score) {
  if (!score.map) return "mIoU " + FormatFixed(score.miou.value_or(0), 4);
  return Cat("mAP ", FormatFixed(*score.map, 4), ", at IoU 0.5 ",
             FormatFixed(score.map50.value_or(0), 4), ", with its classes ",
             score.numbering.value_or(""));
}

}  // namespace

std::string ToText(const Report& report) {
  // The table comes first, so that the verdict is what stays on the screen.
  std::string text = LayersText(report) + '\n';
  if (!report.steps.empty()) {
    Table steps;
    for (const StepReport& step : report.steps) {
      steps.push_back(
          {Printable(step.name), FormatFixed(step.sqnr_db, 1) + " dB", VerdictText(step)});
    }
    text += "Steps\n" + Aligned(steps, "  ");
  }
  if (report.fidelity) text += "Outputs\n" + OutputsText(*report.fidelity) + '\n';
  Table summary;
  for (const auto& [label, fact] : SummaryOf(report)) summary.push_back({label, fact});
  text += Aligned(summary);
  for (const std::string& warning : report.warnings)
    text += Cat("Warning: ", Printable(warning), '\n');
  return text;
}

std::string ToText(const Evaluation& evaluation) {
  Table rows = {{"Samples", Cat(evaluation.samples)}};
  if (evaluation.accuracy) rows.push_back({"Model", AccuracyText(*evaluation.accuracy)});
  if (evaluation.reference_accuracy) {
    rows.push_back({"Reference", AccuracyText(*evaluation.reference_accuracy)});
  }
  if (evaluation.annotated) rows.push_back({"Model", AnnotatedText(*evaluation.annotated)});
  if (evaluation.reference_annotated)
    rows.push_back({"Reference", AnnotatedText(*evaluation.reference_annotated)});
  if (!evaluation.fidelity) return Aligned(rows);
  const Fidelity& fidelity = *evaluation.fidelity;
  rows.push_back({"Against the reference",
                  ScoreText({.sqnr_db = fidelity.sqnr_db, .agreement = fidelity.agreement})});
  if (const std::string task = TaskText(fidelity); !task.empty())
    rows.push_back({"Its results", task});
  return Aligned(rows) + OutputsText(fidelity);
}

}  // namespace octavo
