#include "quantizer/warnings.h"

#include <algorithm>

#include "core/text.h"
#include "evaluation/scoring.h"
#include "octavo/image_set.h"
#include "report/wording.h"

namespace octavo {
namespace {

/// Below about this, classifiers start to change their minds.
constexpr double kPoorDecibels = 12;
constexpr double kGoodDecibels = 15;
constexpr double kPoorAgreement = 0.8;
/// Of the float model's boxes or symbols. One or two boxes near the threshold always change.
constexpr double kPoorShareChanged = 0.1;
constexpr int64_t kFewestChangedBoxes = 3;
constexpr double kPoorMaskIou = 0.8;
/// From here up, a changed result was a close call.
constexpr double kCloseDecibels = 35;
constexpr double kPoorInt8Share = 0.5;
constexpr int64_t kFewKeptSamples = 32;
constexpr int64_t kFewKeptForABudget = 128;

/// The budget that would mend what the user keeps, if that is poor.
std::optional<std::string> MendingTaskBudget(const Fidelity& fidelity) {
  if (fidelity.sqnr_db >= kCloseDecibels) return std::nullopt;
  if (const std::optional<BoxCounts>& boxes = fidelity.boxes; boxes && fidelity.map) {
    const int64_t changed = std::max(boxes->lost, boxes->invented);
    const double tolerated = kPoorShareChanged * static_cast<double>(boxes->kept + boxes->lost);
    if (changed >= kFewestChangedBoxes && static_cast<double>(changed) > tolerated) {
      return Cat("min_map=", *fidelity.map < 0.85 ? "0.9" : "0.98");
    }
  }
  if (fidelity.mask_iou.value_or(1) < kPoorMaskIou) return "min_iou=0.9";
  if (fidelity.edit_distance.value_or(0) > kPoorShareChanged) return "max_edit_distance=0.05";
  return std::nullopt;
}

std::optional<std::string> PoorFidelityWarning(const Report& report, const Budget& budget) {
  if (!report.fidelity) return std::nullopt;
  const Fidelity& fidelity = *report.fidelity;
  const bool disagrees = fidelity.agreement.value_or(1) < kPoorAgreement;
  // A user who has set a limit on the results has said what is good enough.
  const bool has_own_limit = budget.min_map || budget.min_iou || budget.max_edit_distance;
  const std::optional<std::string> mending = MendingTaskBudget(fidelity);
  if (has_own_limit ||
      (!mending && fidelity.sqnr_db >= (disagrees ? kGoodDecibels : kPoorDecibels)))
    return std::nullopt;

  const auto worst = std::ranges::min_element(fidelity.outputs, {}, &OutputScore::sqnr_db);
  std::string text = "The INT8 model is far from the float one: ";
  if (mending) text += TaskText(fidelity) + "; ";
  text += Cat(Quote(worst->name), " has an SQNR of ", FormatFixed(worst->sqnr_db, 1), " dB");
  if (worst->agreement) text += " and an agreement of " + FormatPercent(*worst->agreement);
  return Cat(text, ". Most error is added by ", WorstLayersText(report), ". Try ",
             report.calib_mode == "auto" ? "" : "calib_mode \"auto\", or ", "a budget such as ",
             mending.value_or("min_sqnr=20"),
             ", or exclude those layers. Check, too, that the calibration data is preprocessed as "
             "the model expects.");
}

std::optional<std::string> FewSamplesWarning(const CalibrationData& calibration,
                                             const QuantizeOptions& options) {
  const bool has_budget = options.budget != Budget();
  const int64_t kept = std::ssize(calibration.kept.samples());
  const bool falls_short = has_budget
                               ? kept < kFewKeptForABudget
                               : options.calib_mode == CalibMode::kAuto && kept < kFewKeptSamples;
  if (!falls_short || calibration.kept.cutoff() == SampleReservoir::kNoCutoff) return std::nullopt;
  return Cat("There was room to keep only ", kept, " of the ", calibration.num_samples,
             " calibration samples, so ",
             has_budget ? "the budget is met on those alone" : "auto had little to go by",
             ". Smaller samples would help, as would data in place of a saved calibration, with 2 "
             "GB free in the temporary folder.");
}

}  // namespace

std::vector<std::string> FindWarnings(const Report& report, const CalibrationData* calibration,
                                      const QuantizeOptions& options) {
  std::vector<std::string> warnings;
  const auto add = [&](const std::optional<std::string>& warning) {
    if (warning) warnings.push_back(*warning);
  };
  add(PoorFidelityWarning(report, options.budget));
  if (const std::optional<Preprocess> preprocess = PreprocessOf(report))
    add(ScaleWarning(*preprocess));
  if (calibration != nullptr) add(FewSamplesWarning(*calibration, options));
  if (report.needs_vnni.value_or(false) && options.target != Target::kVnni) {
    add("The budget could be met only with weights of all 8 bits, which are slower on a CPU "
        "without VNNI.");
  }
  for (const LayerReport& layer : report.layers) {
    if (calibration != nullptr && layer.op == kInputOp && layer.range &&
        layer.observed.min == layer.observed.max) {
      add(Cat("Every calibration value of the input ", Quote(layer.name), " is ",
              layer.observed.min, ", so the ranges will not suit real data."));
    }
  }
  if (std::ranges::none_of(report.layers, &LayerReport::quantized)) {
    add("No layer runs in INT8. The table says why.");
  } else if (report.int8_share < kPoorInt8Share && options.quantize_mode != QuantizeMode::kFull) {
    add(Cat("Only ", FormatPercent(report.int8_share),
            " of the multiplies run in INT8, so expect little gain in speed. The table says why."));
  }
  return warnings;
}

}  // namespace octavo
