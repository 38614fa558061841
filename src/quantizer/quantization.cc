#include "quantizer/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "data/text_settings.h"
#include "formats/onnx/onnx.h"
#include "passes/fuse_offsets.h"
#include "quantizer/auto_search.h"
#include "quantizer/describe.h"
#include "quantizer/sample_trace.h"
#include "quantizer/steps/layer_ranges.h"
#include "quantizer/steps/token_rows.h"
#include "quantizer/time_model.h"
#include "quantizer/tuning.h"
#include "quantizer/warnings.h"
#include "report/json.h"
#include "report/pictures.h"
#include "report/wording.h"

namespace octavo {
namespace {

/// Enough to tell steps apart that differ by a few tenths of a decibel.
constexpr size_t kMostJudgedSamples = 64;
/// `auto` holds out one sample in this many.
constexpr size_t kHeldOutOneIn = 3;
/// About a second of one core's work. Large models get fewer samples, which each show more.
constexpr double kMultipliesOfAStep = 1e11;
/// Past this, the steps are compared with biases from a few samples.
constexpr double kHurriedMultiplies = 3e9;
constexpr size_t kHurriedBiasSamples = 12;
/// In dB. Other samples and other runtimes' kernels may add a little.
constexpr double kMostExportLoss = 1.3;
constexpr size_t kMostNodesToExport = 20'000;

/// Holds a recipe to the budget on all kept samples, and to min_sqnr on the held-out ones too.
class BudgetKeeper {
 public:
  BudgetKeeper(const Graph& fused, const Quantizer& quantizer, std::span<const Sample> samples,
               const QuantizeOptions& options)
      : quantizer_(quantizer),
        options_(options),
        samples_(std::ssize(samples)),
        evaluator_(fused, *quantizer.registry, samples) {
    // Refuses a limit that cannot be judged, such as one that lacks labels, before the long work.
    MissedLimits(evaluator_.Perfect(), JudgedLimits());
    if (!uses_metric()) return;
    float_score_ = options.metric(Model(std::make_shared<Graph>(*quantizer.plan_options.original)));
    OCTAVO_REQUIRE(std::isfinite(float_score_), "the metric gives ", float_score_,
                   " for the float model");
  }

  const Evaluator& evaluator() const { return evaluator_; }

  std::vector<std::string> Misses(const ScoredRecipe& scored) const {
    std::vector<std::string> misses =
        MissedLimits({.fidelity = scored.fidelity}, EarlyLimits(scored.fidelity));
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
  /// A few samples rule out an agreement only by more dissent than all of them may hold.
  Budget EarlyLimits(const Fidelity& held_out) const {
    const std::optional<double> limit = options_.budget.min_agreement;
    const double dissent =
        (1 - held_out.agreement.value_or(1)) * static_cast<double>(held_out.samples);
    const bool is_hopeless =
        dissent > (1 - limit.value_or(0)) * static_cast<double>(samples_) + 0.5;
    return {options_.budget.min_sqnr, is_hopeless ? limit : std::nullopt};
  }
  Budget JudgedLimits() const {
    Budget limits = options_.budget;
    if (uses_metric()) limits.max_accuracy_drop.reset();
    return limits;
  }

  const Quantizer& quantizer_;
  const QuantizeOptions& options_;
  int64_t samples_;
  Evaluator evaluator_;
  double float_score_ = 0;
};

/// A share that is met on all samples may be missed on the few that a report quotes otherwise.
bool ShowsBudgetMet(const Fidelity& fidelity, Budget budget) {
  budget.max_accuracy_drop.reset();
  return (fidelity.map || !budget.min_map) && MissedLimits({.fidelity = fidelity}, budget).empty();
}

bool BreaksPairRule(const Quantizer& quantizer, const QuantizePlan& plan) {
  return std::ranges::any_of(plan.layers, [&](const LayerPlan& layer) {
    const auto trained = quantizer.trained_weights.find(layer.node->name());
    return layer.quantized() && trained != quantizer.trained_weights.end() &&
           !ObeysPairRule(trained->second.codes, layer.rule.pairing);
  });
}

/// Takes the first recipe as far as the options ask, and measures the model that comes of it.
class Refinement {
 public:
  Refinement(const Recipe& first, const Quantizer& quantizer, std::span<const Sample> samples,
             const QuantizeOptions& options)
      : fused_(first.graph),
        quantizer_(quantizer),
        samples_(samples),
        options_(options),
        plan_(quantizer.Plan(first)),
        multiplies_(
            static_cast<double>(TotalMultiplies(*fused_, FactsOfFirstSample(*fused_, samples)))),
        searches_(options.calib_mode == CalibMode::kAuto && samples.size() >= kHeldOutOneIn &&
                  (!plan_.groups.empty() || std::ranges::any_of(plan_.layers, RoundsTokens))),
        judged_(std::min(searches_ ? Affordable(24, kMostJudgedSamples) : kMostJudgedSamples,
                         samples.size() / (searches_ ? kHeldOutOneIn : 1))),
        // The samples lie in the order of their hashes, so the first few are a random choice.
        evaluator_(*fused_, *quantizer.registry, samples.first(judged_)) {}

  Recipe Improve(Recipe recipe, std::vector<StepReport>& steps) {
    if (!searches_ && options_.budget == Budget()) return recipe;
    const std::span fitting = samples_.subspan(judged_);
    const bool is_hurried = multiplies_ > kHurriedMultiplies;
    std::optional<BiasCorrector> corrector;
    if (searches_ && !plan_.groups.empty())
      corrector.emplace(*fused_,
                        fitting.first(std::min(fitting.size(),
                                               is_hurried ? kHurriedBiasSamples : fitting.size())));
    const SearchContext context{quantizer_,
                                evaluator_,
                                fitting,
                                corrector ? &*corrector : nullptr,
                                options_.progress,
                                Affordable(4, 8, /*runs=*/8),
                                Affordable(64, samples_.size(), /*runs=*/0.4),
                                is_hurried};
    ScoredRecipe best = context.Finish(std::move(recipe), /*correct_biases=*/false);
    if (options_.budget != Budget()) keeper_.emplace(*fused_, quantizer_, samples_, options_);
    if (searches_) best = SearchSteps(context, std::move(best), options_.percentile, steps);
    if (is_hurried && !best.recipe.biases.empty() && fitting.size() > kHurriedBiasSamples) {
      // More samples only make the same means more exact, so this needs no verdict.
      corrector.emplace(*fused_, fitting);
      best = context.Finish(std::move(best.recipe), /*correct_biases=*/true);
      steps.push_back({"bias correction, on more samples", true, best.fidelity.sqnr_db});
    }
    if (keeper_) {
      best = TuneToBudget(context, best, samples_,
                          [&](const ScoredRecipe& scored) { return keeper_->Misses(scored); });
    }
    return std::move(best.recipe);
  }

  /// Notes the fidelity of the graph that the user gets, and draws its worst samples.
  void Measure(const Graph& int8, Report& report) const {
    WorstSamples worst;
    const auto listener = [&](const Sample& sample, const TaskResult& actual,
                              const TaskResult& expected) { worst.Add(sample, actual, expected); };
    report.fidelity = evaluator_.Score(int8, {.listener = listener});
    if (keeper_ && !ShowsBudgetMet(*report.fidelity, options_.budget)) {
      worst = {};
      report.fidelity = keeper_->evaluator().Score(int8, {.listener = listener});
    }
    report.pictures = worst.Draw(PreprocessOf(report).value_or(Preprocess()).bgr);
  }

  /// The graph with notes that let its ONNX file round more often, and so run faster elsewhere,
  /// unless those roundings cost too much. Notes the fidelity of that file.
  Graph ForExport(const Graph& noted, const Graph& plain, Report& report) const {
    if (noted.nodes().size() > kMostNodesToExport) return noted;
    const size_t count = Affordable(4, judged_, /*runs=*/4);
    const ScoreOptions as_onnx{
        count, [&](const Graph& graph) { return ArithmeticOfOnnx(graph, *quantizer_.registry); }};
    try {
      Fidelity exported = evaluator_.Score(noted, as_onnx);
      const bool is_known = report.fidelity && report.fidelity->samples == exported.samples;
      const double own =
          is_known ? report.fidelity->sqnr_db : evaluator_.Score(plain, {count}).sqnr_db;
      const bool keeps_notes = own - exported.sqnr_db <= kMostExportLoss;
      if (!keeps_notes) exported = evaluator_.Score(plain, as_onnx);
      report.onnx_loss_db = own - exported.sqnr_db;
      report.onnx_fidelity = std::move(exported);
      return keeps_notes ? noted : plain;
    } catch (const Error&) {
      return noted;  // Saving says why it has no ONNX form.
    }
  }

  /// How many samples a step may look at, if it takes so many runs on each.
  size_t Affordable(size_t least, size_t most, double runs = 1) const {
    const double count = kMultipliesOfAStep / runs / std::max(multiplies_, 1.0);
    return std::min(most, std::max(least, static_cast<size_t>(count)));
  }

 private:
  std::shared_ptr<const Graph> fused_;
  const Quantizer& quantizer_;
  std::span<const Sample> samples_;
  const QuantizeOptions& options_;
  QuantizePlan plan_;
  double multiplies_;
  bool searches_;
  size_t judged_;
  Evaluator evaluator_;
  std::optional<BudgetKeeper> keeper_;
};

}  // namespace

Graph QuantizeFused(const Graph& fused, Quantizer quantizer, const CalibrationData* calibration,
                    const QuantizeOptions& options, const std::vector<std::string>& warnings) {
  Recipe recipe{.graph = std::make_shared<Graph>(fused)};
  Report report{.calib_mode = ToString(options.calib_mode)};
  std::span<const Sample> samples;
  auto statistics = std::make_shared<const Statistics>();
  std::optional<Refinement> refinement;
  if (calibration != nullptr) {
    report.calibration_samples = calibration->num_samples;
    report.data = calibration->metadata;
    samples = calibration->kept.samples();
    statistics = std::make_shared<const Statistics>(calibration->statistics);
    quantizer.plan_options.input_shapes = InputShapes(fused, samples[0]);
    quantizer.plan_options.kept_float.merge(MaskedNodes(fused, *statistics));
    if (options.calib_mode != CalibMode::kNone) {
      quantizer.plan_options.kept_float.merge(UncalibratedNodes(fused, *statistics));
      const CalibMode mode =
          options.calib_mode == CalibMode::kAuto ? CalibMode::kNaive : options.calib_mode;
      recipe.ranges = std::make_shared<RangeChooser>(
          statistics, RangeSearch{mode, options.percentile}, quantizer.dtype);
    }
    recipe = refinement.emplace(recipe, quantizer, samples, options).Improve(recipe, report.steps);
  } else {
    OCTAVO_REQUIRE(options.budget == Budget(), "a budget needs calibration data");
  }

  const Int8Model model = quantizer.Build(recipe);
  report.needs_vnni = options.target == Target::kVnni || recipe.full_range_weights ||
                      BreaksPairRule(quantizer, model.plan);
  Graph int8 = FuseOffsets(model.graph);
  if (refinement) {
    refinement->Measure(int8, report);
    const Graph noted =
        FuseOffsets(NoteLayerRanges(model, recipe, *quantizer.registry,
                                    samples.first(refinement->Affordable(16, samples.size()))));
    int8 = refinement->ForExport(noted, int8, report);
    refinement.reset();
  }
  DescribeModel(model, recipe.ranges ? *recipe.ranges->statistics() : *statistics, samples, report);
  report.warnings = FindWarnings(report, calibration, options);
  report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
  Metadata metadata = fused.metadata();
  for (const auto& [key, text] : report.data) metadata[key] = text;
  report.data.erase(kTokenizerKey);  // Too long to show, or to store twice.
  metadata[kReportKey] = ToJson(report);
  if (!report.pictures.empty()) metadata[kPicturesKey] = PicturesToJson(report.pictures);
  return int8.WithMetadata(std::move(metadata));
}

}  // namespace octavo
