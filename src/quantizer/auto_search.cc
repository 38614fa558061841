#include "quantizer/auto_search.h"

#include <algorithm>
#include <utility>

#include "quantizer/steps/equalization.h"
#include "quantizer/steps/gptq.h"
#include "quantizer/steps/shift_and_scale.h"

namespace octavo {
namespace {

Histogram HistogramOfExtremes(const ValueStatistics& value) {
  std::vector<float> ends;
  for (const ChannelStatistics& channel : value.channels) {
    ends.insert(ends.end(), {channel.extremes.min, channel.extremes.max});
  }
  const Range extremes = value.Extremes();
  return Histogram::Of(ends, std::max(-extremes.min, extremes.max));
}

class Search {
 public:
  Search(const SearchContext& context, ScoredRecipe start, std::vector<StepReport>& steps)
      : context_(context), best_(std::move(start)), steps_(steps) {}

  const ScoredRecipe& best() const { return best_; }
  bool corrects_biases() const { return !best_.recipe.biases.empty(); }

  bool TryBiases(const char* name, bool correct) {
    return Candidate(name, context_.Finish(best_.recipe, correct));
  }

  /// Comes before any step that depends on a value's units.
  bool TryEqualization() {
    if (!context_.quantizer.observed.empty()) return false;
    // The calibration's extremes hold the evaluator's samples too, which would hide that a channel
    // is stretched too far. So a first attempt knows only the samples that are for fitting.
    const std::optional<ScoredRecipe> blind = Scaled(context_.corrector->targets());
    if (!blind) return false;
    std::optional<ScoredRecipe> informed;
    if (IsBetter(blind->fidelity, best_.fidelity)) informed = Scaled(*Calibrated());
    if (!Candidate("channel scales", informed.value_or(*blind))) return false;
    AddScaledHistograms();
    return true;
  }

  /// Comes before the weights are fitted, since it changes them.
  bool TryShiftAndScale() {
    std::optional<Recipe> recipe =
        ShiftAndScale(context_.quantizer, best_.recipe, context_.fitting_samples);
    return recipe && Candidate("shift and scale", Finish(std::move(*recipe)));
  }

  bool TryRounding() {
    Recipe recipe = best_.recipe;
    recipe.weights = GptqWeights(context_.quantizer.Build(recipe), context_.fitting_samples);
    return !recipe.weights.empty() && Candidate("compensated rounding", Finish(std::move(recipe)));
  }

  bool TryRanges(const char* name, RangeSearch search) {
    Recipe recipe = best_.recipe;
    recipe.ranges = Ranges(Calibrated(), search);
    return Candidate(name, Finish(std::move(recipe)));
  }

 private:
  const std::shared_ptr<const Statistics>& Calibrated() const {
    return best_.recipe.ranges->statistics();
  }
  std::shared_ptr<const RangeChooser> Ranges(std::shared_ptr<const Statistics> statistics,
                                             RangeSearch search = {}) const {
    return std::make_shared<RangeChooser>(std::move(statistics), search, context_.quantizer.dtype);
  }
  ScoredRecipe Finish(Recipe recipe) const {
    return context_.Finish(std::move(recipe), corrects_biases());
  }

  bool Candidate(const char* name, ScoredRecipe candidate) {
    const bool kept = IsBetter(candidate.fidelity, best_.fidelity);
    steps_.push_back({name, kept, candidate.fidelity.sqnr_db});
    if (kept) best_ = std::move(candidate);
    return kept;
  }

  /// With the factors, and the ranges of the values that have any, taken from `known`.
  std::optional<ScoredRecipe> Scaled(const Statistics& known) const {
    const Quantizer& quantizer = context_.quantizer;
    Recipe recipe = best_.recipe;
    recipe.factors =
        FindChannelFactors(quantizer.Plan(recipe), known, quantizer.plan_options.input_shapes);
    if (recipe.factors.empty()) return std::nullopt;
    recipe.graph = std::make_shared<Graph>(ApplyChannelFactors(*recipe.graph, recipe.factors));
    auto scaled = std::make_shared<Statistics>(*Calibrated());
    for (const auto& [name, factors] : recipe.factors) {
      (*scaled)[name] = factors.Divide(known.at(name)).value();
    }
    recipe.ranges = Ranges(std::move(scaled));
    return Finish(std::move(recipe));
  }

  /// A histogram cannot be scaled channel by channel, so these come from another look at a few
  /// samples. The extremes of all samples are added, lest a search take the tails for empty.
  void AddScaledHistograms() {
    Statistics seen = CollectStatistics(*best_.recipe.graph, context_.corrector->samples());
    auto statistics = std::make_shared<Statistics>(*Calibrated());
    for (const auto& entry : best_.recipe.factors) {
      ValueStatistics& value = (*statistics)[entry.first];
      value.histogram = HistogramOfExtremes(value);
      value.histogram.Merge(seen[entry.first].histogram);
    }
    best_.recipe.ranges = Ranges(std::move(statistics));
  }

  const SearchContext& context_;
  ScoredRecipe best_;
  std::vector<StepReport>& steps_;
};

}  // namespace

ScoredRecipe SearchContext::Finish(Recipe recipe, bool correct_biases) const {
  recipe.biases.clear();
  if (correct_biases) recipe = corrector->Correct(quantizer, std::move(recipe));
  Fidelity fidelity = evaluator.Score(quantizer.Build(recipe).graph);
  return {std::move(recipe), std::move(fidelity)};
}

ScoredRecipe SearchSteps(const SearchContext& context, ScoredRecipe naive, double percentile,
                         std::vector<StepReport>& steps) {
  constexpr int kStages = 5;
  int stage = 0;
  const auto tick = [&] {
    if (context.progress) context.progress("trying accuracy steps", stage++, kStages);
  };
  const bool has_ranges = context.corrector != nullptr;
  steps.push_back(
      {has_ranges ? "min/max ranges" : "a range for each token", true, naive.fidelity.sqnr_db});
  Search search(context, std::move(naive), steps);

  // Bias comes first, because its error would mask what the other steps gain.
  tick();
  if (has_ranges) search.TryBiases("bias correction", true);
  tick();
  bool changed = has_ranges && search.TryEqualization();
  changed |= search.TryShiftAndScale();
  tick();
  changed |= search.TryRounding();
  tick();
  if (has_ranges && search.TryRanges("mse ranges", {CalibMode::kMse})) {
    changed = true;
    search.TryRanges("percentile ranges", {CalibMode::kPercentile, percentile});
  }
  tick();
  if (has_ranges && changed) {
    const bool correct = !search.corrects_biases();
    search.TryBiases(correct ? "bias correction, after all" : "no bias correction", correct);
  }
  tick();
  return search.best();
}

}  // namespace octavo
