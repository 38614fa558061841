#include "evaluation/evaluator.h"

#include "calibration/running.h"

namespace octavo {

Evaluator::Evaluator(const Graph& fused, const Registry& registry, std::span<const Sample> samples)
    : registry_(registry),
      samples_(samples),
      meter_(fused, FindScoredOutputs(fused)),
      expected_(ScoredValues(fused)) {
  meter_.Preview(samples);
}

Evaluation Evaluator::Compare(const Outputs& actual) const {
  FidelityMeter meter = meter_;
  for (size_t i = 0; i < actual.size(); ++i) meter.Add(samples_[i], actual[i], expected_[i]);
  return {std::ssize(actual), AccuracyOf(actual), AccuracyOf(expected_), meter.Result()};
}

Outputs Evaluator::ScoredValues(const Graph& graph) const {
  const Executor executor(ScoredGraph(graph, FindScoredOutputs(graph), registry_), SampleOptions());
  return RunSamples(samples_,
                    [&](const std::vector<Tensor>& inputs) { return executor.Run(inputs); });
}

std::optional<Accuracy> Evaluator::AccuracyOf(const Outputs& outputs) const {
  AccuracyMeter meter;
  for (size_t i = 0; i < outputs.size(); ++i) meter.Add(outputs[i][0], samples_[i].label);
  return meter.Result();
}

bool IsBetter(const Fidelity& a, const Fidelity& b) {
  const auto total = [](const Fidelity& fidelity) {
    double sum = 0;
    for (const OutputScore& output : fidelity.outputs) sum += output.sqnr_db;
    return sum;
  };
  return a.sqnr_db != b.sqnr_db ? a.sqnr_db > b.sqnr_db : total(a) > total(b);
}

}  // namespace octavo
