#pragma once

#include <functional>
#include <string>
#include <vector>

#include "octavo/data_source.h"
#include "octavo/model.h"
#include "octavo/progress.h"

namespace octavo {

enum class CalibMode : uint8_t { kAuto, kNone, kNaive, kEntropy, kPercentile, kMse };
/// The type of activations. kAuto is uint8, with a zero point where they go negative.
enum class QuantizedDType : uint8_t { kAuto, kUInt8, kInt8 };
/// kVnni gives weights all 8 bits. They are still exact on other CPUs, but slower there.
enum class Target : uint8_t { kAnyX86, kVnni };

struct QuantizeOptions {
  CalibMode calib_mode = CalibMode::kAuto;
  /// Nodes to keep float, by their original names or glob patterns.
  std::vector<std::string> excluded_sym_names;
  std::vector<std::string> excluded_op_names;
  /// Which values ("conv0_output") get a calibrated range. The others get theirs in each run.
  std::function<bool(const std::string&)> calib_layer;
  QuantizedDType quantized_dtype = QuantizedDType::kAuto;
  Target target = Target::kAnyX86;
  /// 0 takes every core.
  int threads = 0;
  ProgressCallback progress;
};

OCTAVO_API Model QuantizeModel(const Model& model, DataSource& data,
                               const QuantizeOptions& options = {});
/// Calibrates on one batch of the model's only input.
OCTAVO_API Model QuantizeModel(const Model& model, const Tensor& data,
                               const QuantizeOptions& options = {});
/// With no data, for CalibMode::kNone.
OCTAVO_API Model QuantizeModel(const Model& model, const QuantizeOptions& options);

}  // namespace octavo
