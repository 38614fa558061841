#pragma once

#include <span>

#include "quantizer/recipe.h"

namespace octavo {

/// In graph order, moves each INT8 layer's bias so that the mean of each of its output channels,
/// fed by the layers already corrected, is the float model's on the same samples.
///
/// The means are taken after the activation. Before it, the entries that a ReLU discards would
/// decide the correction, and in a sparse layer that is nearly all of them. Their error is unlike
/// that of the few that count, which the "correction" then shifts; the next layer's mean is the
/// further off, and so on.
class BiasCorrector {
 public:
  /// Takes as many of the samples as it needs. They must outlive it.
  BiasCorrector(const Graph& fused, std::span<const Sample> samples);

  /// The recipe with a bias for each layer for which it has none.
  Recipe Correct(const Quantizer& quantizer, Recipe recipe) const;

  std::span<const Sample> samples() const { return samples_; }
  /// Of the float graph on those samples.
  const Statistics& targets() const { return targets_; }

 private:
  std::span<const Sample> samples_;
  Statistics targets_;
};

}  // namespace octavo
