#include "report/wording.h"

#include <algorithm>
#include <charconv>

#include "core/dtype.h"
#include "core/text.h"
#include "data/text_settings.h"
#include "evaluation/scoring.h"
#include "octavo/image_set.h"

namespace octavo {
namespace {

constexpr size_t kWorstLayersNamed = 3;

std::string DataLabel(const std::string& key) {
  if (key == kTextKey) return "Text";
  return key == kPreprocessKey ? "Preprocessing" : Printable(key);
}

std::string DataText(const std::string& key, const std::string& text) {
  try {
    if (key == kTextKey) return ToString(TextSettingsFromJson(text));
    return key == kPreprocessKey ? ToString(PreprocessFromJson(text)) : text;
  } catch (const Error&) {
    return text;
  }
}

std::string DecibelCell(std::optional<double> decibels) {
  return decibels ? FormatFixed(*decibels, 1) : "";
}

}  // namespace

std::vector<const LayerReport*> LayersByOwnError(const Report& report) {
  std::vector<const LayerReport*> layers;
  for (const LayerReport& layer : report.layers) {
    if (layer.own_sqnr_db) layers.push_back(&layer);
  }
  std::ranges::stable_sort(layers, {},
                           [](const LayerReport* layer) { return *layer->own_sqnr_db; });
  return layers;
}

std::string WorstLayersText(const Report& report) {
  std::vector<std::string> pieces;
  for (const LayerReport* layer : LayersByOwnError(report)) {
    if (pieces.size() == kWorstLayersNamed) break;
    pieces.push_back(Cat(Quote(layer->name), " (", DecibelCell(layer->own_sqnr_db), " dB)"));
  }
  return Join(pieces);
}

std::optional<Preprocess> PreprocessOf(const Report& report) {
  if (!report.data.contains(kPreprocessKey)) return std::nullopt;
  try {
    return PreprocessFromJson(report.data.at(kPreprocessKey));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<std::pair<std::string, std::string>> SummaryOf(const Report& report) {
  std::vector<std::pair<std::string, std::string>> facts;
  facts.emplace_back("Calibration", Cat(Printable(report.calib_mode), ", on ",
                                        report.calibration_samples, " samples"));
  for (const auto& [key, text] : report.data) {
    facts.emplace_back(DataLabel(key), Printable(DataText(key, text)));
  }
  const auto is_layer = [](const LayerReport& layer) {
    return layer.op != kInputOp && layer.reason != kShapeArithmetic;
  };
  const auto is_int8 = [&](const LayerReport& layer) { return is_layer(layer) && layer.quantized; };
  facts.emplace_back("In INT8", Cat(std::ranges::count_if(report.layers, is_int8), " of ",
                                    std::ranges::count_if(report.layers, is_layer), " layers, ",
                                    FormatPercent(report.int8_share), " of the multiplies"));
  if (const std::optional<Fidelity>& fidelity = report.fidelity) {
    const OutputScore worst{.sqnr_db = fidelity->sqnr_db, .agreement = fidelity->agreement};
    facts.emplace_back("Against float",
                       Cat(ScoreText(worst), ", on ", fidelity->samples, " samples"));
    if (const std::string task = TaskText(*fidelity); !task.empty())
      facts.emplace_back("Its results", task);
  }
  if (const std::optional<Fidelity>& exported = report.onnx_fidelity) {
    const double loss = std::max(report.onnx_loss_db.value_or(0), 0.0);
    facts.emplace_back("Saved as ONNX",
                       Cat(ScoreText({.sqnr_db = exported->sqnr_db}), ", a loss of ",
                           FormatFixed(loss, 1), " dB, on ", exported->samples, " samples",
                           report.needs_vnni.value_or(false) ? ", only with VNNI" : ""));
  }
  if (const std::string worst = WorstLayersText(report); !worst.empty()) {
    facts.emplace_back("Most error from", worst);
  }
  return facts;
}

std::string ScoreText(const OutputScore& score) {
  std::string text = Cat("SQNR ", FormatFixed(score.sqnr_db, 1), " dB");
  if (score.agreement) text += ", agreement " + FormatPercent(*score.agreement);
  if (score.mean_cosine && score.worst_cosine) {
    text += Cat(", cosine ", FormatFixed(*score.mean_cosine, 4), " (worst ",
                FormatFixed(*score.worst_cosine, 4), ")");
  }
  if (score.neighbour_agreement) {
    text += ", same nearest neighbour " + FormatPercent(*score.neighbour_agreement);
  }
  return text;
}

std::string TaskText(const Fidelity& fidelity) {
  std::vector<std::string> pieces;
  if (const std::optional<BoxCounts>& boxes = fidelity.boxes) {
    pieces.push_back(Cat(boxes->kept, " of ", boxes->kept + boxes->lost, " boxes kept, ",
                         boxes->lost, " lost, ", boxes->invented, " invented"));
  }
  if (fidelity.map) pieces.push_back("mAP " + FormatFixed(*fidelity.map, 3));
  if (fidelity.mask_iou) pieces.push_back("mask IoU " + FormatFixed(*fidelity.mask_iou, 3));
  if (fidelity.edit_distance)
    pieces.push_back("edit distance " + FormatPercent(*fidelity.edit_distance));
  return Join(pieces);
}

std::string VerdictText(const StepReport& step) {
  const std::string verdict = step.kept ? "kept" : "dropped";
  return step.slowdown ? Cat(verdict, ", at about ", FormatPercent(*step.slowdown), " more time")
                       : verdict;
}

std::string ShortNumber(float value) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::general, 4).ptr};
}

std::array<std::string, kLayerColumns.size()> LayerCells(const LayerReport& layer) {
  std::string range = layer.quantized && Is8Bit(layer.dtype) ? "found at run time" : "";
  if (layer.range) {
    range = Cat('[', ShortNumber(layer.range->min), ", ", ShortNumber(layer.range->max), ']');
  }
  return {Printable(layer.name),
          Printable(layer.op),
          ToString(layer.dtype),
          range,
          layer.range ? FormatPercent(layer.clipped_share, 4) : "",
          DecibelCell(layer.own_sqnr_db),
          DecibelCell(layer.output_sqnr_db),
          Printable(layer.reason)};
}

}  // namespace octavo
