#include "quantizer/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "data/text_settings.h"
#include "quantizer/auto_search.h"
#include "quantizer/describe.h"
#include "quantizer/sample_trace.h"
#include "quantizer/steps/layer_ranges.h"
#include "quantizer/steps/token_rows.h"
#include "quantizer/tuning.h"
#include "report/json.h"

namespace octavo {
namespace {

/// Enough to tell steps apart that differ by a few tenths of a decibel.
constexpr size_t kMostJudgedSamples = 64;
/// `auto` holds out one sample in this many.
constexpr size_t kHeldOutOneIn = 3;

bool HasLimits(const Budget& budget) {
  return budget.min_sqnr || budget.min_agreement || budget.max_accuracy_drop;
}

/// Holds a recipe to the budget on the samples that the report quotes, and then on all.
class BudgetKeeper {
 public:
  BudgetKeeper(const Graph& fused, const Quantizer& quantizer, std::span<const Sample> samples,
               const QuantizeOptions& options)
      : quantizer_(quantizer), options_(options), evaluator_(fused, *quantizer.registry, samples) {
    // Refuses a limit that cannot be judged, such as one that lacks labels, before the long work.
    MissedLimits(evaluator_.Perfect(), JudgedLimits());
    if (!uses_metric()) return;
    float_score_ = options.metric(Model(std::make_shared<Graph>(*quantizer.plan_options.original)));
    OCTAVO_REQUIRE(std::isfinite(float_score_), "the metric gives ", float_score_,
                   " for the float model");
  }

  std::vector<std::string> Misses(const ScoredRecipe& scored) const {
    std::vector<std::string> misses = MissedLimits({.fidelity = scored.fidelity}, FidelityLimits());
    if (!misses.empty()) return misses;

    const auto graph = std::make_shared<Graph>(quantizer_.Build(scored.recipe).graph);
    misses = MissedLimits(evaluator_.Evaluate(*graph), JudgedLimits());
    if (!misses.empty() || !uses_metric()) return misses;

    const double drop = float_score_ - options_.metric(Model(graph));
    if (drop <= *options_.budget.max_accuracy_drop) return {};
    return {Cat("the metric drops by ", static_cast<float>(drop), ", and max_accuracy_drop is ",
                *options_.budget.max_accuracy_drop)};
  }

 private:
  bool uses_metric() const { return options_.metric && options_.budget.max_accuracy_drop; }
  Budget FidelityLimits() const {
    return {options_.budget.min_sqnr, options_.budget.min_agreement};
  }
  Budget JudgedLimits() const { return uses_metric() ? FidelityLimits() : options_.budget; }

  const Quantizer& quantizer_;
  const QuantizeOptions& options_;
  Evaluator evaluator_;
  double float_score_ = 0;
};

/// Improves on the first recipe as far as the options ask, and notes the steps and the fidelity.
Recipe Refine(Recipe recipe, const Quantizer& quantizer, std::span<const Sample> samples,
              const QuantizeOptions& options, Report& report) {
  const std::shared_ptr<const Graph> fused = recipe.graph;
  const QuantizePlan plan = quantizer.Plan(recipe);
  // The samples lie in the order of their hashes, so the first few are a random choice.
  const bool searches = options.calib_mode == CalibMode::kAuto && samples.size() >= kHeldOutOneIn &&
                        (!plan.groups.empty() || std::ranges::any_of(plan.layers, RoundsTokens));
  const size_t judged =
      std::min(kMostJudgedSamples, samples.size() / (searches ? kHeldOutOneIn : 1));
  const Evaluator evaluator(*fused, *quantizer.registry, samples.first(judged));
  std::optional<BiasCorrector> corrector;
  if (searches && !plan.groups.empty()) corrector.emplace(*fused, samples.subspan(judged));
  const SearchContext context{quantizer, evaluator, samples.subspan(judged),
                              corrector ? &*corrector : nullptr, options.progress};

  ScoredRecipe best = context.Finish(std::move(recipe), /*correct_biases=*/false);
  std::optional<BudgetKeeper> keeper;
  if (HasLimits(options.budget)) keeper.emplace(*fused, quantizer, samples, options);
  if (searches) best = SearchSteps(context, std::move(best), options.percentile, report.steps);
  if (keeper) {
    best = TuneToBudget(context, best, samples,
                        [&](const ScoredRecipe& scored) { return keeper->Misses(scored); });
  }
  report.fidelity = std::move(best.fidelity);
  return std::move(best.recipe);
}

}  // namespace

Graph QuantizeFused(const Graph& fused, Quantizer quantizer, const CalibrationData* calibration,
                    const QuantizeOptions& options) {
  Recipe recipe{.graph = std::make_shared<Graph>(fused)};
  Report report{.calib_mode = ToString(options.calib_mode)};
  std::span<const Sample> samples;
  auto statistics = std::make_shared<const Statistics>();
  if (calibration != nullptr) {
    report.calibration_samples = calibration->num_samples;
    report.data = calibration->metadata;
    samples = calibration->kept.samples();
    statistics = std::make_shared<const Statistics>(calibration->statistics);
    quantizer.plan_options.input_shapes = InputShapes(fused, samples[0]);
    if (options.calib_mode != CalibMode::kNone) {
      quantizer.plan_options.kept_float.merge(UncalibratedNodes(fused, *statistics));
      const CalibMode mode =
          options.calib_mode == CalibMode::kAuto ? CalibMode::kNaive : options.calib_mode;
      recipe.ranges = std::make_shared<RangeChooser>(
          statistics, RangeSearch{mode, options.percentile}, quantizer.dtype);
    }
    recipe = Refine(std::move(recipe), quantizer, samples, options, report);
  } else {
    OCTAVO_REQUIRE(!HasLimits(options.budget), "a budget needs calibration data");
  }

  const Int8Model model = quantizer.Build(recipe);
  DescribeModel(model, recipe.ranges ? *recipe.ranges->statistics() : *statistics, samples, report);
  Metadata metadata = fused.metadata();
  for (const auto& [key, text] : report.data) metadata[key] = text;
  report.data.erase(kTokenizerKey);  // Too long to show, or to store twice.
  metadata[kReportKey] = ToJson(report);
  return NoteLayerRanges(model, recipe, *quantizer.registry, samples)
      .WithMetadata(std::move(metadata));
}

}  // namespace octavo
