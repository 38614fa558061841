#include "quantizer/tuning.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "core/check.h"
#include "graph/infer.h"
#include "quantizer/damage.h"
#include "quantizer/layer_errors.h"
#include "quantizer/sample_trace.h"
#include "quantizer/steps/gptq.h"

namespace octavo {
namespace {

/// The layers of largest own error that are tried alone first, in the hope that one is enough.
constexpr size_t kPrimeSuspects = 4;
/// Of those that meet the budget together, so many of the dearest are tried back in INT8.
constexpr size_t kMostSpared = 5;
constexpr double kLeastAttributedShare = 0.04;

struct Suspect {
  int id = 0;
  std::string name;
  bool compute_bound = false;
  /// Its share of the multiplies, plus a little for the conversions that any float layer brings.
  double cost = 0;
  double own_sqnr_db = 0;
  /// The share of the output's error that goes when it alone is float.
  double gain = 0;
  bool was_tried = false;
};

std::vector<Suspect> FindSuspects(const Quantizer& quantizer, const Recipe& recipe,
                                  std::span<const Sample> samples) {
  const Int8Model model = quantizer.Build(recipe);
  const std::vector<LayerError> errors = MeasureLayerErrors(model, samples);
  const GraphFacts facts = FactsOfFirstSample(*model.plan.graph, samples);
  std::vector<Suspect> suspects;
  double multiplies = 1;
  for (size_t id = 0; id < errors.size(); ++id) {
    const LayerPlan& layer = model.plan.layers[id];
    if (!errors[id].own_sqnr_db) continue;
    suspects.push_back({static_cast<int>(id), layer.node->name(), layer.rule.compute_bound,
                        static_cast<double>(facts.Multiplies(*layer.node)),
                        *errors[id].own_sqnr_db});
    multiplies += suspects.back().cost;
  }
  for (Suspect& suspect : suspects) {
    suspect.cost = suspect.cost / multiplies + 1 / static_cast<double>(suspects.size());
  }
  std::ranges::stable_sort(suspects, {}, &Suspect::own_sqnr_db);
  return suspects;
}

/// Shares the damage of each run of layers among them by their own errors.
void EstimateGains(const std::vector<Damage>& damages, std::vector<Suspect>& suspects) {
  std::map<int, Suspect*> by_id;
  for (Suspect& suspect : suspects) by_id[suspect.id] = &suspect;
  const auto noise = [&](int id) {
    return by_id.contains(id) ? std::pow(10, -by_id[id]->own_sqnr_db / 10) : 0;
  };
  for (const Damage& damage : damages) {
    double total = 0;
    for (const int id : damage.layers) total += noise(id);
    for (const int id : damage.layers) {
      if (by_id.contains(id))
        by_id[id]->gain = std::max(by_id[id]->gain, damage.share * noise(id) / total);
    }
  }
}

class Tuner {
 public:
  Tuner(const SearchContext& context, const ScoredRecipe& start, const BudgetCheck& check,
        std::vector<std::string> misses)
      : context_(context),
        start_(start),
        check_(check),
        closest_{start.fidelity, 0, std::move(misses)} {}

  /// Measures the gains of these suspects. Returns the cheapest that meets the budget alone.
  std::optional<ScoredRecipe> TryAlone(std::span<Suspect> suspects) {
    std::optional<ScoredRecipe> found;
    double cost = std::numeric_limits<double>::infinity();
    for (Suspect& suspect : suspects) {
      if (suspect.cost >= cost || std::exchange(suspect.was_tried, true)) continue;
      std::optional<ScoredRecipe> trial = Build({&suspect, 1});
      if (!trial) continue;
      suspect.gain = 1 - std::pow(10, (start_.fidelity.sqnr_db - trial->fidelity.sqnr_db) / 10);
      if (Meets(*trial)) {
        found = std::move(trial);
        cost = suspect.cost;
      }
    }
    return found;
  }

  /// The shortest run of the suspects that meets the budget, without those that it can spare.
  ScoredRecipe TryTogether(std::vector<Suspect> suspects) {
    const auto last_compute_bound =
        std::ranges::find(suspects.rbegin(), suspects.rend(), true, &Suspect::compute_bound);
    if (last_compute_bound != suspects.rend()) suspects.erase(std::prev(last_compute_bound.base()));

    std::optional<ScoredRecipe> found;
    size_t too_few = 0;
    size_t enough = 0;
    while (found ? enough - too_few > 1 : too_few < suspects.size()) {
      const size_t count =
          found ? (too_few + enough) / 2 : std::min(2 * too_few + 2, suspects.size());
      if (std::optional<ScoredRecipe> trial = Try(std::span(suspects).first(count))) {
        found = std::move(trial);
        enough = count;
      } else {
        too_few = count;
      }
    }
    if (!found) {
      if (std::optional<ScoredRecipe> wider = TryWiderWeights(suspects)) return std::move(*wider);
    }
    OCTAVO_REQUIRE(found, "the budget cannot be met: the best model found, with ",
                   closest_.float_layers, " layers kept float, has an SQNR of ",
                   FormatFixed(closest_.fidelity.sqnr_db, 1), " dB; ", Join(closest_.misses, "; "));

    suspects.resize(enough);
    std::ranges::stable_sort(suspects, std::greater(), &Suspect::cost);
    for (size_t i = 0, tries = 0; i < suspects.size() && suspects.size() > 1 && tries < kMostSpared;
         ++tries) {
      std::vector<Suspect> fewer = suspects;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (std::optional<ScoredRecipe> trial = Try(fewer)) {
        found = std::move(trial);
        suspects = std::move(fewer);
      } else {
        ++i;
      }
    }
    return std::move(*found);
  }

 private:
  Recipe With(std::span<const Suspect> kept_float) const {
    Recipe recipe = start_.recipe;
    for (const Suspect& suspect : kept_float) {
      recipe.kept_float[suspect.name] = "it was kept float to meet the budget";
    }
    return recipe;
  }

  /// The last resort: the weights that are left get their eighth bit, which is slow without VNNI.
  std::optional<ScoredRecipe> TryWiderWeights(std::span<const Suspect> kept_float) {
    if (context_.quantizer.plan_options.full_range_weights) return std::nullopt;
    Recipe recipe = With(kept_float);
    recipe.full_range_weights = true;
    if (!std::exchange(recipe.weights, {}).empty()) {
      recipe.weights = GptqWeights(context_.quantizer.Build(recipe), context_.RoundingSamples());
    }
    ScoredRecipe trial = context_.Finish(std::move(recipe), !start_.recipe.biases.empty());
    return Meets(trial) ? std::optional(std::move(trial)) : std::nullopt;
  }

  /// nullopt if nothing would be left in INT8.
  std::optional<ScoredRecipe> Build(std::span<const Suspect> kept_float) {
    if (context_.progress) context_.progress("tuning to the budget", trials_++, 0);
    Recipe recipe = With(kept_float);
    if (std::ranges::none_of(context_.quantizer.Plan(recipe).layers, &LayerPlan::quantized)) {
      return std::nullopt;
    }
    return context_.FinishAfter(start_.recipe, std::move(recipe));
  }

  bool Meets(const ScoredRecipe& trial) {
    std::vector<std::string> misses = check_(trial);
    if (misses.empty()) return true;
    if (IsBetter(trial.fidelity, closest_.fidelity)) {
      closest_ = {trial.fidelity, trial.recipe.kept_float.size(), std::move(misses)};
    }
    return false;
  }

  std::optional<ScoredRecipe> Try(std::span<const Suspect> kept_float) {
    std::optional<ScoredRecipe> trial = Build(kept_float);
    return trial && Meets(*trial) ? trial : std::nullopt;
  }

  struct Miss {
    Fidelity fidelity;
    size_t float_layers = 0;
    std::vector<std::string> misses;
  };

  const SearchContext& context_;
  const ScoredRecipe& start_;
  const BudgetCheck& check_;
  Miss closest_;
  int64_t trials_ = 0;
};

}  // namespace

ScoredRecipe TuneToBudget(const SearchContext& context, const ScoredRecipe& start,
                          std::span<const Sample> samples, const BudgetCheck& check) {
  std::vector<std::string> misses = check(start);
  if (misses.empty()) return start;
  Tuner tuner(context, start, check, std::move(misses));
  std::vector<Suspect> suspects = FindSuspects(context.quantizer, start.recipe, samples);

  const std::span prime = std::span(suspects).first(std::min(suspects.size(), kPrimeSuspects));
  if (auto found = tuner.TryAlone(prime)) return std::move(*found);
  EstimateGains(AttributeDamage(context, start.recipe, kLeastAttributedShare), suspects);
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::gain);
  if (auto found = tuner.TryAlone(prime.first(std::min<size_t>(prime.size(), 2))))
    return std::move(*found);

  std::ranges::stable_sort(suspects, std::greater(),
                           [](const Suspect& suspect) { return suspect.gain / suspect.cost; });
  return tuner.TryTogether(std::move(suspects));
}

}  // namespace octavo
