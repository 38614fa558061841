#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/calibration.h"
#include "octavo/data_source.h"
#include "octavo/evaluate.h"
#include "octavo/model.h"
#include "octavo/progress.h"

namespace octavo {

namespace affine {
class Observer;
}  // namespace affine

enum class CalibMode : uint8_t {
  /// Tries range searches, channel scales, compensated rounding, bias correction and a few layers
  /// in float, and keeps what helps on samples that were held out.
  kAuto,
  /// Ranges are found in each run.
  kNone,
  /// The extremes.
  kNaive,
  /// MXNet's search for the least KL divergence.
  kEntropy,
  kPercentile,
  /// The least squared error.
  kMse,
};
/// The type of activations. kAuto is uint8, with a zero point where they go negative.
enum class QuantizedDType : uint8_t { kAuto, kUInt8, kInt8 };
/// kVnni gives weights all 8 bits. They are still exact on other CPUs, but slower there.
enum class Target : uint8_t { kAnyX86, kVnni };

/// "auto", "none", "naive", "entropy", "percentile" or "mse".
OCTAVO_API CalibMode ParseCalibMode(std::string_view name);
OCTAVO_API std::string ToString(CalibMode mode);

struct QuantizeOptions {
  CalibMode calib_mode = CalibMode::kAuto;
  /// For kPercentile: how much of a value's non-zero entries each end of its range must hold.
  double percentile = 99.999;
  /// Nodes to keep float, by their original names or glob patterns.
  std::vector<std::string> excluded_sym_names;
  std::vector<std::string> excluded_op_names;
  /// Values or nodes. Everything computed from them stays float, such as a detector's decoding.
  std::vector<std::string> exclude_after;
  /// Which values ("conv0_output") get a calibrated range. The others get theirs in each run.
  std::function<bool(const std::string&)> calib_layer;
  QuantizedDType quantized_dtype = QuantizedDType::kAuto;
  Target target = Target::kAnyX86;

  /// The fewest, cheapest layers stay float that meet it on the calibration's kept samples. If none
  /// do, the error gives the best that was found.
  Budget budget;
  /// Scores a model for `budget.max_accuracy_drop`, in place of the labels. Higher is better.
  std::function<double(const Model&)> metric;

  /// Makes the observer whose scale and zero point a value gets, given the value's name. Null
  /// leaves that value to `calib_mode`. Observers are called on the caller's thread, and see each
  /// sample of the data in order, or a Calibration's kept samples.
  std::function<std::shared_ptr<affine::Observer>(const std::string&)> observer;

  /// 0 takes every core.
  int threads = 0;
  ProgressCallback progress;
  Sampling sampling;
};

/// The INT8 model, which holds its report (see ReportOf) and the data source's metadata.
OCTAVO_API Model QuantizeModel(const Model& model, DataSource& data,
                               const QuantizeOptions& options = {});
/// Calibrates on one batch of the model's only input.
OCTAVO_API Model QuantizeModel(const Model& model, const Tensor& data,
                               const QuantizeOptions& options = {});
/// From a calibration of this model.
OCTAVO_API Model QuantizeModel(const Model& model, const Calibration& calibration,
                               const QuantizeOptions& options = {});
/// With no data, for CalibMode::kNone.
OCTAVO_API Model QuantizeModel(const Model& model, const QuantizeOptions& options);

}  // namespace octavo
