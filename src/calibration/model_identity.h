#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace octavo {

struct CalibrationData;

/// Of a model's structure and weights as the user gave them, so that no CPU's arithmetic enters.
uint64_t Fingerprint(const Graph& graph);

/// The fingerprint in parts, which tell other weights from another reading of the same file.
struct FingerprintParts {
  /// The names of the inputs and outputs.
  uint64_t interface = 0;
  uint64_t structure = 0;
  uint64_t weights = 0;
};
FingerprintParts PartsOfFingerprint(const Graph& graph);

/// Throws unless the calibration was made for this model. A fingerprint changes with the importer,
/// so where it differs the model is run on the kept samples and compared with the statistics.
/// `folded` is what Fold makes of `graph`.
void CheckCalibration(const CalibrationData& calibration, const Graph& graph, const Graph& folded);

}  // namespace octavo
