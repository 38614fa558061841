#pragma once

#include <span>
#include <vector>

#include "evaluation/scoring.h"

namespace octavo {

/// Scores INT8 forms of one float graph on a fixed set of samples, which must outlive it.
class Evaluator {
 public:
  Evaluator(const Graph& fused, const Registry& registry, std::span<const Sample> samples);

  /// It always has a fidelity.
  Evaluation Evaluate(const Graph& quantized) const { return Compare(ScoredValues(quantized)); }
  /// What the float graph itself gets.
  Evaluation Perfect() const { return Compare(expected_); }
  Fidelity Score(const Graph& quantized) const { return *Evaluate(quantized).fidelity; }

 private:
  Evaluation Compare(const Outputs& actual) const;
  Outputs ScoredValues(const Graph& graph) const;
  std::optional<Accuracy> AccuracyOf(const Outputs& outputs) const;

  const Registry& registry_;
  std::span<const Sample> samples_;
  /// Has seen nothing yet.
  FidelityMeter meter_;
  Outputs expected_;
};

/// By the worst output, or if that is the same, by all together.
bool IsBetter(const Fidelity& a, const Fidelity& b);

}  // namespace octavo
