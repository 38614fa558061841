#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "octavo/image_set.h"
#include "octavo/report.h"

namespace octavo {

// What the text and the page say alike. Names from the model come out printable.

/// LayerReport::op of a model input.
inline constexpr const char* kInputOp = "input";
/// LayerReport::reason of a node that computes no data, and so counts as no layer.
inline constexpr const char* kShapeArithmetic = "it is shape arithmetic";

/// The layers that add error, the most first.
std::vector<const LayerReport*> LayersByOwnError(const Report& report);
/// "'conv3' (12.5 dB), ...", for the first few of those.
std::string WorstLayersText(const Report& report);

/// That of the calibration data, if it says so in a way that can be read.
std::optional<Preprocess> PreprocessOf(const Report& report);
/// The facts that head a report, each with its label.
std::vector<std::pair<std::string, std::string>> SummaryOf(const Report& report);
/// "SQNR 21.4 dB, agreement 97.5%" and so on.
std::string ScoreText(const OutputScore& score);
/// "mask IoU 0.981" and the like. Empty for a model that does not detect, segment or recognize.
std::string TaskText(const Fidelity& fidelity);
/// "kept", or "dropped", with what it costs.
std::string VerdictText(const StepReport& step);
/// Four significant digits.
std::string ShortNumber(float value);

inline constexpr std::array kLayerColumns = {"layer",   "operator", "writes",    "range",
                                             "clipped", "own dB",   "output dB", "why float"};
std::array<std::string, kLayerColumns.size()> LayerCells(const LayerReport& layer);

}  // namespace octavo
