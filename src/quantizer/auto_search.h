#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "evaluation/evaluator.h"
#include "octavo/progress.h"
#include "octavo/report.h"
#include "quantizer/recipe.h"
#include "quantizer/steps/bias_correction.h"

namespace octavo {

/// A model above this keeps the usual form of each layer, and all its speed.
inline constexpr double kFineDecibels = 24;

/// A recipe with its score on the samples that were held out.
struct ScoredRecipe {
  Recipe recipe;
  Fidelity fidelity;
};

/// What `auto` and the budgets work with.
struct SearchContext {
  const Quantizer& quantizer;
  /// Scores on samples that are not among the others here.
  const Evaluator& evaluator;
  std::span<const Sample> fitting_samples;
  /// Null unless the mode is `auto` and some value has a calibrated range.
  const BiasCorrector* corrector = nullptr;
  const ProgressCallback& progress;
  /// How many of the evaluator's samples a quick look takes.
  size_t probe_samples = 8;
  /// How many of the fitting samples the weights are rounded on.
  size_t rounding_samples = 256;
  /// The model is so large that trials which seldom gain are left out.
  bool is_hurried = false;

  std::span<const Sample> RoundingSamples() const {
    return fitting_samples.first(std::min(fitting_samples.size(), rounding_samples));
  }

  /// Corrects the biases anew if `correct_biases`, and otherwise drops them.
  ScoredRecipe Finish(Recipe recipe, bool correct_biases) const;
  /// For `recipe` as `base` with more layers in float. The biases before the first of them stay.
  ScoredRecipe FinishAfter(const Recipe& base, Recipe recipe) const;
};

/// Tries one step after another on top of `naive`, and keeps each that the evaluator prefers. Adds
/// an entry to `steps` for each.
ScoredRecipe SearchSteps(const SearchContext& context, ScoredRecipe naive, double percentile,
                         std::vector<StepReport>& steps);

}  // namespace octavo
