#include "quantizer/damage.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace octavo {
namespace {

constexpr size_t kMostProbes = 40;

/// Each compute-bound INT8 layer, after the light ones that lead up to it.
std::vector<std::vector<int>> StagesOf(const QuantizePlan& plan) {
  std::vector<std::vector<int>> stages;
  std::vector<int> light;
  for (int id = 0; id < std::ssize(plan.layers); ++id) {
    if (!plan.layers[id].quantized()) continue;
    light.push_back(id);
    if (plan.layers[id].rule.compute_bound) stages.push_back(std::exchange(light, {}));
  }
  if (!stages.empty()) stages.back().insert(stages.back().end(), light.begin(), light.end());
  return stages;
}

}  // namespace

double NoiseOf(const SearchContext& context, const Recipe& recipe) {
  const Graph graph = context.quantizer.Build(recipe).graph;
  double noise = 0;
  for (const OutputScore& output :
       context.evaluator.Score(graph, {context.probe_samples}).outputs) {
    noise += std::pow(10, -output.sqnr_db / 10);
  }
  return noise;
}

std::vector<Damage> AttributeDamage(const SearchContext& context, const Recipe& recipe,
                                    double least_share) {
  const std::vector<std::vector<int>> stages = StagesOf(context.quantizer.Plan(recipe));
  if (stages.empty()) return {};
  const double whole = NoiseOf(context, recipe);
  // By the number of stages in INT8. Their corrected biases hold, since those look only backwards.
  std::map<size_t, double> noises = {{0, 0}, {stages.size(), whole}};
  const auto share_from = [&](auto cut) {
    return std::max(std::next(cut)->second - cut->second, 0.0) / whole;
  };

  while (noises.size() < kMostProbes) {
    std::optional<size_t> middle;
    double largest = least_share;
    for (auto cut = noises.begin(); cut->first < stages.size(); ++cut) {
      if (std::next(cut)->first - cut->first == 1 || share_from(cut) < largest) continue;
      largest = share_from(cut);
      middle = (cut->first + std::next(cut)->first) / 2;
    }
    if (!middle) break;
    Recipe probe = recipe;
    for (const std::vector<int>& stage : std::span(stages).subspan(*middle)) {
      for (const int id : stage)
        probe.kept_float[recipe.graph->nodes()[id]->name()] = "it follows the cut";
    }
    noises[*middle] = NoiseOf(context, probe);
  }

  std::vector<Damage> damages;
  for (auto cut = noises.begin(); cut->first < stages.size(); ++cut) {
    const size_t count = std::next(cut)->first - cut->first;
    Damage& damage =
        damages.emplace_back(Damage{.share = share_from(cut), .is_single = count == 1});
    for (const std::vector<int>& stage : std::span(stages).subspan(cut->first, count)) {
      damage.layers.insert(damage.layers.end(), stage.begin(), stage.end());
    }
  }
  return damages;
}

}  // namespace octavo
