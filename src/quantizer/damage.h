#pragma once

#include <vector>

#include "quantizer/auto_search.h"

namespace octavo {

/// A run of INT8 layers, and the share of the outputs' error that comes from it.
struct Damage {
  /// Node ids of the recipe's graph.
  std::vector<int> layers;
  double share = 0;
  /// It holds one compute-bound layer, with the light ones that come before it.
  bool is_single = false;
};

/// The error's power over the signal's, summed over the outputs, on a few held-out samples.
double NoiseOf(const SearchContext& context, const Recipe& recipe);

/// Halves the model again and again, and measures the error with all after the cut in float. Unlike
/// a layer's own error, that shows what later layers magnify. A run with less than `least_share` is
/// not cut further.
std::vector<Damage> AttributeDamage(const SearchContext& context, const Recipe& recipe,
                                    double least_share);

}  // namespace octavo
