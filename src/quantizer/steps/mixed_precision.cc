#include "quantizer/steps/mixed_precision.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/shape.h"
#include "core/text.h"
#include "quantizer/damage.h"
#include "quantizer/sample_trace.h"
#include "quantizer/steps/token_rows.h"
#include "quantizer/time_model.h"

namespace octavo {
namespace {

/// All cheap choices together add no more to the modelled time.
constexpr double kMostCheapSlowdown = 0.03;
constexpr double kLeastCheapDecibels = 0.4;
constexpr double kDecibelsForAPercent = 0.25;
/// Under this, a whole bit is worth any time, as long as some layer stays in INT8.
constexpr double kRescuedDecibels = 20;
constexpr double kRescueGain = 6;
/// Under this the outputs are mostly noise, which hides what each culprit adds.
constexpr double kRuinedDecibels = 5;
/// A model with more multiplies is probed only for one or two clear culprits, unless it is poor.
constexpr double kHeavyMultiplies = 1.5e9;
constexpr double kPoorHeavyDecibels = 14;

using LayerSet = std::set<int>;

double GainOfShare(double share) { return -10 * std::log10(std::max(1 - share, 1e-3)); }

class Mixer {
 public:
  Mixer(const SearchContext& context, ScoredRecipe start, std::vector<StepReport>& steps)
      : context_(context),
        best_(std::move(start)),
        steps_(steps),
        graph_(best_.recipe.graph),
        facts_(FactsOfFirstSample(*graph_, context.fitting_samples)),
        plan_(context.quantizer.Plan(best_.recipe)),
        int8_time_(ModelledTime(plan_, facts_)) {}

  ScoredRecipe Finish() && { return std::move(best_); }
  double decibels() const { return best_.fidelity.sqnr_db; }

  /// Gates and the like work on a few numbers, so they take no longer in float.
  void TryLightLayers() {
    std::vector<int> light;
    for (int id = 0; id < std::ssize(plan_.layers); ++id) {
      const QuantizeRule& rule = plan_.layers[id].rule;
      const bool rounds = rule.output_range == OutputRange::kCalibrated && !rule.keeps_floats;
      if (plan_.layers[id].quantized() && rounds && !rule.compute_bound) light.push_back(id);
    }
    if (light.empty()) return;
    std::ranges::stable_sort(light, {},
                             [&](int id) { return LargestValueOf(*plan_.layers[id].node); });
    const auto first = [&](size_t count) {
      return LayerSet(light.begin(), light.begin() + static_cast<ptrdiff_t>(count));
    };
    size_t cheap = light.size();
    while (cheap > 0 && !IsCheap(SlowdownWith(first(cheap)))) cheap = cheap * 3 / 4;

    const double noise = NoiseOf(context_, best_.recipe);
    for (const size_t count : std::set{cheap, light.size()}) {
      if (count == 0) continue;
      const double gain = 10 * std::log10(noise / NoiseOf(context_, With(first(count))));
      if (IsWorth(gain, SlowdownWith(first(count))) && Try(first(count))) return;
    }
  }

  /// Returns whether it gained half a bit or more, after which other culprits may show.
  bool TryCulprits() {
    const bool is_heavy =
        static_cast<double>(TotalMultiplies(*plan_.graph, facts_)) > kHeavyMultiplies ||
        std::ranges::any_of(plan_.layers, RoundsTokens);
    const double least_share = is_heavy && decibels() > kPoorHeavyDecibels ? 0.4 : 0.08;
    std::vector<Damage> damages = AttributeDamage(context_, best_.recipe, least_share);
    double total = 0;
    for (const Damage& damage : damages) total += damage.share;
    std::erase_if(damages, [&](const Damage& damage) {
      return !damage.is_single || damage.share < least_share;
    });
    std::ranges::stable_sort(damages, std::greater(), &Damage::share);

    LayerSet all;
    LayerSet cheap;
    double share_of_all = 0;
    double share_of_cheap = 0;
    for (const Damage& damage : damages) {
      const double share = damage.share / std::max(total, 1.0);
      LayerSet own = WithFellowReaders(damage.layers);
      all.insert(own.begin(), own.end());
      share_of_all += share;
      own.insert(cheap.begin(), cheap.end());
      const double slowdown = SlowdownWith(own);
      const double gain = GainOfShare(share_of_cheap + share) - GainOfShare(share_of_cheap);
      if (!IsCheap(slowdown) ||
          gain < 100 * kDecibelsForAPercent * (slowdown - SlowdownWith(cheap)))
        continue;
      cheap = std::move(own);
      share_of_cheap += share;
    }
    const double before = decibels();
    // A rescue must be owed to the layers that are not cheap.
    const double rest = GainOfShare(share_of_all) - GainOfShare(share_of_cheap);
    const bool rescued = all != cheap && IsWorth(rest, SlowdownWith(all)) && Try(all);
    if (!rescued && IsWorth(GainOfShare(share_of_cheap), SlowdownWith(cheap))) Try(cheap);
    return decibels() - before >= kRescueGain / 2;
  }

 private:
  int64_t LargestValueOf(const Node& node) const {
    int64_t largest = 0;
    for (const Value& input : node.inputs()) {
      largest = std::max(largest, NumElements(facts_[input].shape.value_or(Shape())));
    }
    return largest;
  }

  /// A value stays rounded for as long as any of its readers is in INT8.
  LayerSet WithFellowReaders(const std::vector<int>& layers) const {
    LayerSet all(layers.begin(), layers.end());
    for (const int id : layers) {
      for (const Value& input : ActivationsOf(plan_.layers[id])) {
        for (const Use& use : plan_.graph->UsesOf(input)) {
          const int reader = plan_.graph->IdOf(*use.node);
          if (reader > id && plan_.layers[reader].quantized()) all.insert(reader);
        }
      }
    }
    return all;
  }

  Recipe With(const LayerSet& layers, const std::string& reason = "it is tried in float") const {
    Recipe recipe = best_.recipe;
    for (const int id : layers) recipe.kept_float[plan_.layers[id].node->name()] = reason;
    return recipe;
  }

  /// Over what has been chosen so far. Infinite if no compute-bound layer would stay in INT8.
  double SlowdownWith(const LayerSet& layers) const {
    const QuantizePlan plan = context_.quantizer.Plan(With(layers));
    const auto pays = [](const LayerPlan& layer) {
      return layer.quantized() && layer.rule.compute_bound;
    };
    if (std::ranges::none_of(plan.layers, pays)) return std::numeric_limits<double>::infinity();
    return std::max(ModelledTime(plan, facts_) - ModelledTime(plan_, facts_), 0.0) / int8_time_;
  }

  bool IsCheap(double slowdown) const { return spent_ + slowdown <= kMostCheapSlowdown; }

  bool IsWorth(double gain, double slowdown) const {
    if (IsCheap(slowdown))
      return gain >= std::max(kLeastCheapDecibels, 100 * kDecibelsForAPercent * slowdown);
    return std::isfinite(slowdown) && decibels() < kRescuedDecibels &&
           gain >= (decibels() < kRuinedDecibels ? kRescueGain / 2 : kRescueGain);
  }

  bool Try(const LayerSet& layers) {
    const double slowdown = SlowdownWith(layers);
    ScoredRecipe trial = context_.FinishAfter(best_.recipe, With(layers));
    const double gain = trial.fidelity.sqnr_db - decibels();
    const bool kept = IsWorth(gain, slowdown);
    steps_.push_back({Cat(layers.size(), layers.size() == 1 ? " layer" : " layers", " in float"),
                      kept, trial.fidelity.sqnr_db, slowdown});
    if (!kept) return false;
    const std::string reason =
        Cat("auto kept it float, in a step that gained ", FormatFixed(gain, 1), " dB");
    trial.recipe.kept_float = With(layers, reason).kept_float;
    best_ = std::move(trial);
    plan_ = context_.quantizer.Plan(best_.recipe);
    if (IsCheap(slowdown)) spent_ += slowdown;
    return true;
  }

  const SearchContext& context_;
  ScoredRecipe best_;
  std::vector<StepReport>& steps_;
  std::shared_ptr<const Graph> graph_;
  GraphFacts facts_;
  /// Of the best recipe.
  QuantizePlan plan_;
  double int8_time_;
  /// On cheap choices.
  double spent_ = 0;
};

}  // namespace

ScoredRecipe MixPrecision(const SearchContext& context, ScoredRecipe start,
                          std::vector<StepReport>& steps) {
  constexpr int kMostRounds = 3;
  if (start.fidelity.sqnr_db >= kFineDecibels) return start;
  Mixer mixer(context, std::move(start), steps);
  mixer.TryLightLayers();
  for (int round = 0; round < kMostRounds && mixer.decibels() < kFineDecibels; ++round) {
    if (!mixer.TryCulprits()) break;
  }
  return std::move(mixer).Finish();
}

}  // namespace octavo
