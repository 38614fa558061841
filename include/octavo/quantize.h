#pragma once

#include <functional>
#include <map>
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
/// kSmart leaves light operators float where INT8 would not pay, and kFull quantizes all that can
/// be.
enum class QuantizeMode : uint8_t { kSmart, kFull };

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
  /// It is asked about every original value that a fused layer stands for.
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

  QuantizeMode quantize_mode = QuantizeMode::kSmart;
  /// By value name, as RangesOf and Calibration::ranges give them. They win over calibration. An
  /// entry for a value that is not rounded has no effect.
  std::map<std::string, Range> ranges;
};

/// The INT8 model, which holds its report (see ReportOf) and the data source's metadata.
OCTAVO_API Model QuantizeModel(const Model& model, DataSource& data,
                               const QuantizeOptions& options = {});
/// Calibrates on one batch of the model's only input.
OCTAVO_API Model QuantizeModel(const Model& model, const Tensor& data,
                               const QuantizeOptions& options = {});
/// Calibrates on one batch of each input, by name.
OCTAVO_API Model QuantizeModel(const Model& model, const TensorMap& data,
                               const QuantizeOptions& options = {});
/// From a calibration of this model.
OCTAVO_API Model QuantizeModel(const Model& model, const Calibration& calibration,
                               const QuantizeOptions& options = {});
/// With no data: for CalibMode::kNone, `options.ranges`, or a model with fake_quantize nodes. A
/// value that those give no range gets one in each run.
OCTAVO_API Model QuantizeModel(const Model& model, const QuantizeOptions& options);

/// The range of each value that an INT8 model rounds to a fixed one, in the float model's units.
OCTAVO_API std::map<std::string, Range> RangesOf(const Model& model);

}  // namespace octavo
