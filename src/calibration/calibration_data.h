#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "calibration/model_identity.h"
#include "calibration/samples.h"
#include "calibration/statistics.h"
#include "octavo/calibration.h"

namespace octavo {

/// The contents of a Calibration.
struct CalibrationData {
  uint64_t fingerprint = 0;
  /// The first release saved none.
  std::optional<FingerprintParts> parts;
  int64_t num_samples = 0;
  /// The data source's.
  Metadata metadata;
  /// Of the folded, unfused graph.
  Statistics statistics;
  SampleReservoir kept;
};

/// Shown the samples in their order, a few at a time, on the caller's thread.
using SampleListener = std::function<void(std::span<const Sample>)>;

/// `folded` is what Fold makes of `graph`. A calibration that `spills` samples is not for saving.
CalibrationData CalibrateGraph(const Graph& graph, const Graph& folded, DataSource& source,
                               const CalibrateOptions& options,
                               const SampleListener& listener = nullptr, bool spills = false);

CalibrationData MergeCalibrations(const CalibrationData& a, const CalibrationData& b);

/// The file format, which docs/calibration.md describes.
std::string SerializeCalibration(const CalibrationData& calibration);
CalibrationData ParseCalibration(std::string_view bytes);

}  // namespace octavo
