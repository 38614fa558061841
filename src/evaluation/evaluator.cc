#include "evaluation/evaluator.h"

#include <algorithm>

#include "calibration/running.h"

namespace octavo {
namespace {

constexpr size_t kMostExpectedBytes = size_t{256} << 20;
constexpr size_t kMostOutputBytesAtOnce = size_t{64} << 20;

Outputs RunOn(const Executor& executor, std::span<const Sample> samples) {
  return RunSamples(samples,
                    [&](const std::vector<Tensor>& inputs) { return executor.Run(inputs); });
}

}  // namespace

Evaluator::Evaluator(const Graph& fused, const Registry& registry, std::span<const Sample> samples)
    : registry_(registry),
      samples_(samples),
      num_outputs_(fused.outputs().size()),
      meter_(fused, FindScoredOutputs(fused)),
      reference_(std::make_unique<Executor>(ScoredGraph(fused, FindScoredOutputs(fused), registry),
                                            SampleOptions())) {
  meter_.Preview(samples);
  Outputs outputs;
  size_t bytes = 1;
  for (samples_at_once_ = 2; outputs.size() < samples.size() && bytes < kMostExpectedBytes;) {
    const std::span rest = samples.subspan(outputs.size());
    for (std::vector<Tensor>& tensors :
         RunOn(*reference_, rest.first(std::min(rest.size(), samples_at_once_)))) {
      for (const Tensor& tensor : tensors) bytes += tensor.size_bytes();
      decoder_.Learn(samples[outputs.size()], std::span(tensors).last(num_outputs_));
      outputs.push_back(std::move(tensors));
    }
    samples_at_once_ = std::max<size_t>(kMostOutputBytesAtOnce * outputs.size() / bytes, 2);
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    expected_.push_back(AnswerOf(samples[i], std::move(outputs[i])));
  if (expected_.size() == samples.size()) reference_.reset();
}

Evaluator::Answer Evaluator::AnswerOf(const Sample& sample, std::vector<Tensor> outputs) const {
  TaskResult kept = decoder_.Decode(sample, std::span(outputs).last(num_outputs_));
  outputs.resize(outputs.size() - num_outputs_);
  return {std::move(outputs), std::move(kept)};
}

std::vector<Evaluator::Answer> Evaluator::Answers(const Executor& executor,
                                                  std::span<const Sample> samples) const {
  Outputs outputs = RunOn(executor, samples);
  std::vector<Answer> answers(samples.size());
  ForEachAlone(samples.size(),
               [&](size_t i) { answers[i] = AnswerOf(samples[i], std::move(outputs[i])); });
  return answers;
}

Evaluation Evaluator::Evaluate(const Graph& quantized, const ScoreOptions& options) const {
  const Graph scored = ScoredGraph(quantized, FindScoredOutputs(quantized), registry_);
  const Executor executor(options.transform ? options.transform(scored) : scored, SampleOptions());
  return Compare(&executor, options);
}

Evaluation Evaluator::Compare(const Executor* executor, const ScoreOptions& options) const {
  FidelityMeter meter = meter_;
  TaskMeter task;
  AccuracyMeter accuracy;
  AccuracyMeter reference_accuracy;
  const size_t count = std::min(samples_.size(), options.most_samples);
  for (size_t begin = 0; begin < count;) {
    const bool is_held = begin < expected_.size();
    const size_t end =
        std::min({count, begin + samples_at_once_, is_held ? expected_.size() : count});
    const std::span samples = samples_.subspan(begin, end - begin);
    const std::vector<Answer> recomputed =
        is_held ? std::vector<Answer>() : Answers(*reference_, samples);
    const Answer* expected = is_held ? &expected_[begin] : recomputed.data();
    const std::vector<Answer> own =
        executor != nullptr ? Answers(*executor, samples) : std::vector<Answer>();
    for (size_t i = 0; i < samples.size(); ++i) {
      const Answer& actual = executor != nullptr ? own[i] : expected[i];
      meter.Add(samples[i], actual.scored, expected[i].scored);
      task.Add(actual.kept, expected[i].kept);
      accuracy.Add(actual.scored[0], samples[i].label);
      reference_accuracy.Add(expected[i].scored[0], samples[i].label);
      if (options.listener) options.listener(samples[i], actual.kept, expected[i].kept);
    }
    begin = end;
  }
  Fidelity fidelity = meter.Result();
  task.AddTo(fidelity);
  return {static_cast<int64_t>(count), accuracy.Result(), reference_accuracy.Result(),
          std::move(fidelity)};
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
