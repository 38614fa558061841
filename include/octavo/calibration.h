#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "octavo/data_source.h"
#include "octavo/model.h"
#include "octavo/progress.h"

namespace octavo {

struct CalibrationData;

struct CalibrateOptions {
  /// Caps the inputs that are kept for `auto`, the budgets and the report. At least one is kept,
  /// and at most 256.
  size_t max_sample_bytes = size_t{128} << 20;
  /// 0 takes every core.
  int threads = 0;
  ProgressCallback progress;
  Sampling sampling;
};

/// What a float model's values looked like on some data. It serves any mode and any exclusions, and
/// does not depend on the order, batching or sharding of the samples. Immutable and cheap to copy.
class OCTAVO_API Calibration {
 public:
  /// For the library's own use, as is data().
  explicit Calibration(std::shared_ptr<const CalibrationData> data) : data_(std::move(data)) {}
  const CalibrationData& data() const { return *data_; }

  int64_t num_samples() const;
  /// The extremes of each observed value, by name.
  std::map<std::string, Range> ranges() const;

  /// What calibrating on the samples of both would have given. They must be of one model.
  Calibration Merge(const Calibration& other) const;

  /// Writes the file whole or not at all.
  void Save(const std::string& path) const;
  std::string ToBytes() const;

 private:
  std::shared_ptr<const CalibrationData> data_;
};

/// Reads the data once, in fixed memory.
OCTAVO_API Calibration Calibrate(const Model& model, DataSource& data,
                                 const CalibrateOptions& options = {});
/// On one batch of the model's only input.
OCTAVO_API Calibration Calibrate(const Model& model, const Tensor& data,
                                 const CalibrateOptions& options = {});

OCTAVO_API Calibration LoadCalibration(const std::string& path);
OCTAVO_API Calibration CalibrationFromBytes(std::string_view bytes);

}  // namespace octavo
