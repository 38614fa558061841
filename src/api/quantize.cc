#include "octavo/quantize.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "api/builtin_operators.h"
#include "api/calibration.h"
#include "calibration/sample_reader.h"
#include "calibration/saved_statistics.h"
#include "core/check.h"
#include "core/parallel.h"
#include "graph/exclusions.h"
#include "passes/fusion.h"
#include "quantizer/exclude_after.h"
#include "quantizer/quantization.h"
#include "quantizer/user_observers.h"

namespace octavo {
namespace {

constexpr std::array kModeNames = {"auto", "none", "naive", "entropy", "percentile", "mse"};

void CheckOptions(const QuantizeOptions& options) {
  CheckThreads(options.threads);
  OCTAVO_REQUIRE(options.percentile > 50 && options.percentile <= 100,
                 "percentile must lie above 50 and at most at 100, not ", options.percentile);
  // Against a perfect score only a limit that makes no sense can fail.
  const Accuracy perfect{1, 1};
  MissedLimits({.accuracy = perfect,
                .reference_accuracy = perfect,
                .fidelity = Fidelity{.agreement = 1, .map = 1, .mask_iou = 1, .edit_distance = 0}},
               options.budget);
  OCTAVO_REQUIRE(!options.metric || options.budget.max_accuracy_drop,
                 "a metric needs max_accuracy_drop, the most by which it may fall");
}

/// One call of QuantizeModel. Making it checks the options and the names in them, so that a slip
/// shows before any data is read.
class Job {
 public:
  Job(const Model& model, const QuantizeOptions& options)
      : model_(model),
        options_(options),
        folded_(FoldedFloatGraph(model)),
        fused_(Fuse(folded_, Operators())),
        quantizer_{.registry = &Operators(),
                   .dtype = options.quantized_dtype == QuantizedDType::kInt8 ? DType::kInt8
                                                                             : DType::kUInt8},
        observers_(fused_, quantizer_, options) {
    CheckOptions(options);
    PlanOptions& plan = quantizer_.plan_options;
    plan.excluded_sym_names = options.excluded_sym_names;
    plan.excluded_op_names = options.excluded_op_names;
    plan.kept_float = NodesAfter(model.graph(), fused_, options.exclude_after);
    plan.full_range_weights = options.target == Target::kVnni;
    // The user's observers would have nothing to observe.
    plan.per_token = !options.observer;
    plan.original = &model.graph();
    if (options.calib_layer) {
      plan.calib_layer = [this](const std::string& name) { return Calibrates(name); };
    }
    FindExclusions(fused_, Operators(), plan);
  }

  CalibrationData Calibrate(DataSource& data) {
    return CalibrateGraph(
        model_.graph(), folded_, data,
        {.threads = options_.threads, .progress = options_.progress, .sampling = options_.sampling},
        [&](std::span<const Sample> samples) { observers_.Observe(samples); }, /*spills=*/true);
  }
  CalibrationData Adopt(const CalibrationData& saved) {
    const ThreadScope team(options_.threads);
    CheckCalibration(saved, model_.graph(), folded_);
    observers_.Observe(saved.kept.samples());
    return WithCurrentStatistics(saved, folded_);
  }

  Model Finish(const CalibrationData* calibration) {
    const ThreadScope team(options_.threads);
    quantizer_.observed = observers_.Encodings();
    return Model(std::make_shared<Graph>(QuantizeFused(fused_, quantizer_, calibration, options_)));
  }

 private:
  /// Asks the user's predicate once for each name, however many plans are made.
  bool Calibrates(const std::string& name) {
    if (!calibrates_.contains(name)) calibrates_.emplace(name, options_.calib_layer(name));
    return calibrates_.at(name);
  }

  const Model& model_;
  const QuantizeOptions& options_;
  Graph folded_;
  Graph fused_;
  Quantizer quantizer_;
  UserObservers observers_;
  std::map<std::string, bool> calibrates_;
};

}  // namespace

CalibMode ParseCalibMode(std::string_view name) {
  if (name == "minmax") return CalibMode::kNaive;
  const auto* const found = std::ranges::find(kModeNames, name);
  OCTAVO_REQUIRE(found != kModeNames.end(), "calib_mode must be one of ",
                 Join(std::vector<std::string>(kModeNames.begin(), kModeNames.end())),
                 " or minmax, not ", Quote(name));
  return static_cast<CalibMode>(found - kModeNames.begin());
}

std::string ToString(CalibMode mode) { return kModeNames.at(static_cast<size_t>(mode)); }

Model QuantizeModel(const Model& model, DataSource& data, const QuantizeOptions& options) {
  Job job(model, options);
  const CalibrationData calibration = job.Calibrate(data);
  return job.Finish(&calibration);
}

Model QuantizeModel(const Model& model, const Tensor& data, const QuantizeOptions& options) {
  TensorSource source(data);
  return QuantizeModel(model, source, options);
}

Model QuantizeModel(const Model& model, const Calibration& calibration,
                    const QuantizeOptions& options) {
  Job job(model, options);
  const CalibrationData current = job.Adopt(calibration.data());
  return job.Finish(&current);
}

Model QuantizeModel(const Model& model, const QuantizeOptions& options) {
  OCTAVO_REQUIRE(options.calib_mode == CalibMode::kNone, "calib_mode \"", options.calib_mode,
                 "\" needs calibration data; only \"none\" works without");
  OCTAVO_REQUIRE(!options.observer, "observers need calibration data");
  return Job(model, options).Finish(nullptr);
}

}  // namespace octavo
