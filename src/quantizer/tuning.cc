#include "quantizer/tuning.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.h"
#include "graph/infer.h"
#include "quantizer/layer_errors.h"
#include "quantizer/sample_trace.h"

namespace octavo {
namespace {

/// The layers of largest own error that are tried alone first, in the hope that one is enough.
constexpr size_t kPrimeSuspects = 4;
/// No more than these are tried alone. The rest follow in the order of their own error.
constexpr size_t kSuspects = 64;

struct Suspect {
  std::string name;
  bool compute_bound = false;
  /// Its share of the multiplies, plus a little for the conversions that any float layer brings.
  double cost = 0;
  double own_sqnr_db = 0;
  /// The share of the output's error that goes when it alone is float.
  double gain = -std::numeric_limits<double>::infinity();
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
    suspects.push_back({layer.node->name(), layer.rule.compute_bound,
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
      std::optional<ScoredRecipe> trial = Build({&suspect, 1});
      if (!trial) continue;
      suspect.gain = 1 - std::pow(10, (start_.fidelity.sqnr_db - trial->fidelity.sqnr_db) / 10);
      if (suspect.cost < cost && Meets(*trial)) {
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
    OCTAVO_REQUIRE(found, "the budget cannot be met: the best model found, with ",
                   closest_.float_layers, " layers kept float, has an SQNR of ",
                   FormatFixed(closest_.fidelity.sqnr_db, 1), " dB; ", Join(closest_.misses, "; "));

    suspects.resize(enough);
    std::ranges::stable_sort(suspects, std::greater(), &Suspect::cost);
    for (size_t i = 0, tries = 0; i < suspects.size() && suspects.size() > 1 && tries < kSuspects;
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
  /// nullopt if nothing would be left in INT8.
  std::optional<ScoredRecipe> Build(std::span<const Suspect> kept_float) {
    if (context_.progress) context_.progress("tuning to the budget", trials_++, 0);
    Recipe recipe = start_.recipe;
    for (const Suspect& suspect : kept_float) {
      recipe.kept_float[suspect.name] = "it was kept float to meet the budget";
    }
    if (std::ranges::none_of(context_.quantizer.Plan(recipe).layers, &LayerPlan::quantized)) {
      return std::nullopt;
    }
    return context_.Finish(std::move(recipe), !start_.recipe.biases.empty());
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

  const std::span<Suspect> tried = std::span(suspects).first(std::min(suspects.size(), kSuspects));
  const size_t prime = std::min(tried.size(), kPrimeSuspects);
  if (auto found = tuner.TryAlone(tried.first(prime))) return std::move(*found);
  if (auto found = tuner.TryAlone(tried.subspan(prime))) return std::move(*found);

  std::ranges::stable_sort(suspects, std::greater(),
                           [](const Suspect& suspect) { return suspect.gain / suspect.cost; });
  return tuner.TryTogether(std::move(suspects));
}

}  // namespace octavo
