#include "octavo/quantize.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "api/builtin_operators.h"
#include "api/calibration.h"
#include "api/quantizer_options.h"
#include "calibration/sample_reader.h"
#include "calibration/saved_statistics.h"
#include "core/check.h"
#include "core/parallel.h"
#include "graph/attributes.h"
#include "graph/node_summary.h"
#include "passes/fusion.h"
#include "passes/trained_ranges.h"
#include "quantizer/layer_filter.h"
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
        trained_(FindTrainedRanges(folded_, Operators())),
        fused_(Fuse(trained_.graph, Operators())),
        quantizer_(QuantizerFor(model.graph(), fused_, options)),
        observers_(fused_, quantizer_, options) {
    CheckOptions(options);
    AdoptTraining();
    PlanOptions& plan = quantizer_.plan_options;
    // The user's observers would have nothing to observe, and trained ranges nothing to apply to.
    plan.per_token =
        !options.observer && trained_.encodings.empty() && quantizer_.trained_weights.empty();
    if (!options.calib_layer) return;
    filter_.emplace(options.calib_layer, PlanQuantization(fused_, Operators(), plan));
    plan.calib_layer = [this](const std::string& name) { return filter_->Calibrates(name); };
  }

  bool has_ranges() const { return !quantizer_.observed.empty(); }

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
    quantizer_.observed.merge(observers_.Encodings());
    std::vector<std::string> warnings;
    if (filter_ && filter_->accepts_nothing()) {
      warnings.emplace_back(
          "calib_layer accepts none of the values that are rounded, so every range is found in "
          "each run; it is asked about names such as 'conv0_output'");
    }
    return Model(std::make_shared<Graph>(
        QuantizeFused(fused_, quantizer_, calibration, options_, warnings)));
  }

 private:
  void AdoptTraining() {
    quantizer_.observed.insert(trained_.encodings.begin(), trained_.encodings.end());
    if (!HasTrainedWeights(model_.graph())) return;
    for (const NodePtr& node : fused_.nodes()) {
      const std::optional<LinearForm> form = LinearFormOf(*node);
      const Tensor* weights = form ? ConstantOf(node->inputs()[form->weight]) : nullptr;
      if (weights == nullptr || weights->dtype() != DType::kFloat32) continue;
      if (std::optional<QuantizedWeights> codes = RecoverCodes(FiltersOf(*node, *form))) {
        quantizer_.trained_weights[node->name()] = std::move(*codes);
      }
    }
  }

  const Model& model_;
  const QuantizeOptions& options_;
  Graph folded_;
  TrainedRanges trained_;
  Graph fused_;
  Quantizer quantizer_;
  UserObservers observers_;
  std::optional<LayerFilter> filter_;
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
  return QuantizeModel(model, TensorMap{{"", data}}, options);
}

Model QuantizeModel(const Model& model, const TensorMap& data, const QuantizeOptions& options) {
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
  OCTAVO_REQUIRE(!options.observer, "observers need calibration data");
  Job job(model, options);
  OCTAVO_REQUIRE(options.calib_mode == CalibMode::kNone || job.has_ranges(), "calib_mode \"",
                 options.calib_mode, "\" needs calibration data; only \"none\" works without");
  return job.Finish(nullptr);
}

std::map<std::string, Range> RangesOf(const Model& model) {
  const Graph& graph = model.graph();
  const GraphFacts facts = Infer(graph);
  std::map<std::string, Range> ranges;
  for (const NodePtr& node : graph.nodes()) {
    if (!WritesRange(*node) || !node->attributes().contains("min_calib_range")) continue;
    std::optional<Range> range = Summarize(Value{node}, facts).range;
    if (!range) continue;
    const Value& value = MovementOf(*node) == Movement::kConvert ? node->inputs()[0] : Value{node};
    const auto factors =
        AttributeOr(value.node->attributes(), kChannelScalesKey, std::vector{1.0F});
    const float factor = factors.empty() ? 1 : std::ranges::max(factors);
    ranges[NameOf(value)] = {range->min * factor, range->max * factor};
  }
  return ranges;
}

}  // namespace octavo
