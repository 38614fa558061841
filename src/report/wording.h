#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "octavo/report.h"

namespace octavo {

// What the text and the page say alike. Names from the model come out printable.

/// LayerReport::op of a model input.
inline constexpr const char* kInputOp = "input";

/// The layers that add error, the most first.
std::vector<const LayerReport*> LayersByOwnError(const Report& report);
/// "'conv3' (12.5 dB), ...", for the first few of those.
std::string WorstLayersText(const Report& report);

/// The facts that head a report, each with its label.
std::vector<std::pair<std::string, std::string>> SummaryOf(const Report& report);
/// "SQNR 21.4 dB, agreement 97.5%" and so on.
std::string ScoreText(const OutputScore& score);
/// Four significant digits.
std::string ShortNumber(float value);

inline constexpr std::array kLayerColumns = {"layer",   "operator", "writes",    "range",
                                             "clipped", "own dB",   "output dB", "why float"};
std::array<std::string, kLayerColumns.size()> LayerCells(const LayerReport& layer);

}  // namespace octavo
