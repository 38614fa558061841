#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "evaluation/scoring.h"
#include "evaluation/tasks/task.h"
#include "runtime/executor.h"

namespace octavo {

/// Which samples are scored, and how.
struct ScoreOptions {
  /// The first so many.
  size_t most_samples = std::numeric_limits<size_t>::max();
  /// Runs in place of the graph, with the same outputs.
  std::function<Graph(const Graph&)> transform;
  /// Shown each sample with the graph's result and the float one.
  std::function<void(const Sample&, const TaskResult&, const TaskResult&)> listener;
};

/// Scores INT8 forms of one float graph on a fixed set of samples, which must outlive it.
class Evaluator {
 public:
  Evaluator(const Graph& fused, const Registry& registry, std::span<const Sample> samples);

  /// It always has a fidelity.
  Evaluation Evaluate(const Graph& quantized, const ScoreOptions& options = {}) const;
  /// What the float graph itself gets.
  Evaluation Perfect() const { return Compare(nullptr, {}); }
  Fidelity Score(const Graph& quantized, const ScoreOptions& options = {}) const {
    return *Evaluate(quantized, options).fidelity;
  }

 private:
  struct Answer {
    std::vector<Tensor> scored;
    TaskResult kept;
  };

  Answer AnswerOf(const Sample& sample, std::vector<Tensor> outputs) const;
  std::vector<Answer> Answers(const Executor& executor, std::span<const Sample> samples) const;
  /// Null stands for the float graph.
  Evaluation Compare(const Executor* executor, const ScoreOptions& options) const;

  const Registry& registry_;
  std::span<const Sample> samples_;
  size_t num_outputs_;
  /// Has seen nothing yet.
  FidelityMeter meter_;
  TaskDecoder decoder_;
  /// Of the first samples, as far as they fit a fixed budget of memory.
  std::vector<Answer> expected_;
  /// For the others, if there are any.
  std::unique_ptr<const Executor> reference_;
  size_t samples_at_once_ = 1;
};

/// By the worst output, or if that is the same, by all together.
bool IsBetter(const Fidelity& a, const Fidelity& b);

}  // namespace octavo
