#include "quantizer/auto_search.h"

#include <algorithm>
#include <utility>

#include "passes/pixels_as_rows.h"
#include "quantizer/sample_trace.h"
#include "quantizer/steps/equalization.h"
#include "quantizer/steps/gptq.h"
#include "quantizer/steps/mixed_precision.h"
#include "quantizer/steps/shift_and_scale.h"
#include "quantizer/steps/token_rows.h"

namespace octavo {
namespace {

/// In dB. After such a step, a bolder form of it or a dropped one is worth another try.
constexpr double kLargeGain = 3;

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

  /// For a model that takes one frame of a stream at a time. Frames differ widely in loudness, and
  /// a layer on one vector finds its range as fast as it reads its data.
  void TryRowRanges() {
    const Quantizer& quantizer = context_.quantizer;
    if (best_.fidelity.sqnr_db >= kFineDecibels || !quantizer.plan_options.per_token ||
        !quantizer.may_rescale())
      return;
    Recipe recipe = best_.recipe;
    const GraphFacts facts = FactsOfFirstSample(*recipe.graph, context_.fitting_samples);
    recipe.graph =
        std::make_shared<Graph>(PixelsAsRows(*best_.recipe.graph, facts, *quantizer.registry));
    recipe.per_row = true;
    const auto has_one_range = [](const LayerPlan& layer) {
      return layer.quantized() && layer.rule.compute_bound && !RoundsTokens(layer);
    };
    if (std::ranges::none_of(quantizer.Plan(recipe).layers, has_one_range)) {
      Candidate("a range for each row", Finish(std::move(recipe)));
    }
  }

  /// Comes before any step that depends on a value's units.
  bool TryEqualization() {
    if (!context_.quantizer.may_rescale()) return false;
    // The calibration's extremes hold the evaluator's samples too, which would hide that a channel
    // is stretched too far. So a first attempt knows only the samples that are for fitting.
    double headroom = kUsualHeadroom;
    std::optional<ScoredRecipe> blind = Scaled(context_.corrector->targets(), headroom);
    if (!blind) return false;
    if (blind->fidelity.sqnr_db - best_.fidelity.sqnr_db >= kLargeGain) {
      std::optional<ScoredRecipe> tight = Scaled(context_.corrector->targets(), kTightHeadroom);
      if (tight && IsBetter(tight->fidelity, blind->fidelity)) {
        blind = std::move(tight);
        headroom = kTightHeadroom;
      }
    }
    std::optional<ScoredRecipe> informed;
    if (IsBetter(blind->fidelity, best_.fidelity)) informed = Scaled(*Calibrated(), headroom);
    if (!Candidate("channel scales", informed.value_or(*blind))) return false;
    AddScaledHistograms();
    return true;
  }

  /// Comes before the weights are fitted, since it changes them.
  bool TryShiftAndScale() {
    std::optional<Recipe> recipe =
        ShiftAndScale(context_.quantizer, best_.recipe, context_.fitting_samples);
    has_shifted_ = recipe && Candidate("shift and scale", Finish(std::move(*recipe)));
    return has_shifted_;
  }

  /// Comes after the steps that mend a layer at no cost.
  bool TryFloatLayers() {
    const double before = best_.fidelity.sqnr_db;
    best_ = MixPrecision(context_, std::move(best_), steps_);
    const double gain = best_.fidelity.sqnr_db - before;
    if (gain >= kLargeGain && context_.corrector != nullptr && !best_.recipe.per_row &&
        best_.recipe.factors.empty() && !has_shifted_) {
      TryEqualization();
    }
    return gain > 0;
  }

  bool TryRounding() {
    Recipe recipe = best_.recipe;
    recipe.weights = GptqWeights(context_.quantizer.Build(recipe), context_.RoundingSamples());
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
  std::optional<ScoredRecipe> Scaled(const Statistics& known, double headroom) const {
    const Quantizer& quantizer = context_.quantizer;
    Recipe recipe = best_.recipe;
    const QuantizePlan plan = quantizer.Plan(recipe);
    recipe.factors = FindChannelFactors(plan, known, quantizer.plan_options.input_shapes, headroom);
    if (recipe.factors.empty()) return std::nullopt;
    recipe.graph =
        std::make_shared<Graph>(ApplyChannelFactors(plan, recipe.factors, *quantizer.registry));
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
  bool has_shifted_ = false;
};

ScoredRecipe CorrectAndScore(const SearchContext& context, Recipe recipe, bool correct_biases) {
  if (correct_biases) recipe = context.corrector->Correct(context.quantizer, std::move(recipe));
  Fidelity fidelity = context.evaluator.Score(context.quantizer.Build(recipe).graph);
  return {std::move(recipe), std::move(fidelity)};
}

}  // namespace

ScoredRecipe SearchContext::Finish(Recipe recipe, bool correct_biases) const {
  recipe.biases.clear();
  return CorrectAndScore(*this, std::move(recipe), correct_biases);
}

ScoredRecipe SearchContext::FinishAfter(const Recipe& base, Recipe recipe) const {
  bool has_changed = false;
  for (const NodePtr& node : recipe.graph->nodes()) {
    has_changed |=
        recipe.kept_float.contains(node->name()) && !base.kept_float.contains(node->name());
    if (has_changed) recipe.biases.erase(node->name());
  }
  return CorrectAndScore(*this, std::move(recipe), !base.biases.empty());
}

ScoredRecipe SearchSteps(const SearchContext& context, ScoredRecipe naive, double percentile,
                         std::vector<StepReport>& steps) {
  constexpr int kStages = 6;
  int stage = 0;
  const auto tick = [&] {
    if (context.progress) context.progress("trying accuracy steps", stage++, kStages);
  };
  bool has_ranges = context.corrector != nullptr;
  steps.push_back(
      {has_ranges ? "min/max ranges" : "a range for each token", true, naive.fidelity.sqnr_db});
  Search search(context, std::move(naive), steps);
  if (has_ranges && !context.quantizer.plan_options.quantizes_all) search.TryRowRanges();
  has_ranges &= !search.best().recipe.per_row;

  // Bias comes first, because its error would mask what the other steps gain.
  tick();
  if (has_ranges) search.TryBiases("bias correction", true);
  tick();
  bool changed = has_ranges && search.TryEqualization();
  changed |= search.TryShiftAndScale();
  tick();
  if (!context.quantizer.plan_options.quantizes_all) changed |= search.TryFloatLayers();
  tick();
  changed |= search.TryRounding();
  tick();
  if (has_ranges && search.TryRanges("mse ranges", {CalibMode::kMse})) {
    changed = true;
    if (!context.is_hurried)
      search.TryRanges("percentile ranges", {CalibMode::kPercentile, percentile});
  }
  tick();
  if (has_ranges && changed && !(context.is_hurried && search.corrects_biases())) {
    const bool correct = !search.corrects_biases();
    search.TryBiases(correct ? "bias correction, after all" : "no bias correction", correct);
  }
  tick();
  return search.best();
}

}  // namespace octavo
