#include "octavo/evaluate.h"

#include <algorithm>

#include "api/builtin_operators.h"
#include "api/calibration.h"
#include "calibration/sample_reader.h"
#include "core/check.h"
#include "core/parallel.h"
#include "evaluation/scoring.h"
#include "evaluation/tasks/annotation_meter.h"
#include "octavo/session.h"

namespace octavo {
namespace {

/// The fairest way of scoring under which the two graphs' values pair up.
Unwrap CommonUnwrap(const Graph& graph, const Graph& reference) {
  const auto same_kind = [](const ScoredOutput& a, const ScoredOutput& b) {
    return a.is_concat_part == b.is_concat_part;
  };
  for (const Unwrap unwrap : {Unwrap::kConcatParts, Unwrap::kDecisions}) {
    if (std::ranges::equal(FindScoredOutputs(graph, unwrap), FindScoredOutputs(reference, unwrap),
                           same_kind)) {
      return unwrap;
    }
  }
  return Unwrap::kNothing;
}

/// `graph`, taking its inputs in the order in which `other` takes those of their names.
Graph WithInputOrder(const Graph& graph, const Graph& other) {
  std::vector<NodePtr> inputs = graph.inputs();
  std::ranges::stable_sort(inputs, {}, [&](const NodePtr& input) {
    return std::ranges::find(other.inputs(), input->name(), &Node::name);
  });
  return Graph(graph.outputs(), std::move(inputs));
}

/// One of the models that are compared.
class Contestant {
 public:
  /// `fed` is the graph whose samples it will be given.
  Contestant(const Graph& graph, Unwrap unwrap, const Graph& fed)
      : session_(Model(std::make_shared<Graph>(
                     ScoredGraph(graph, FindScoredOutputs(graph, unwrap), Operators()))),
                 {.threads = 1}),
        fed_(fed),
        num_outputs_(graph.outputs().size()) {}

  void ScoreAgainst(const Annotations& annotations, const Preprocess& preprocess) {
    annotated_.emplace(annotations, preprocess);
  }

  /// The scored values. `kept` gets what a user keeps of each sample.
  Outputs Run(std::span<const Sample> samples, TaskDecoder& decoder,
              std::vector<TaskResult>& kept) {
    Outputs outputs = RunSamples(samples, [&](const std::vector<Tensor>& inputs) {
      TensorMap named;
      for (size_t i = 0; i < inputs.size(); ++i) {
        named[inputs.size() == 1 ? "" : fed_.inputs()[i]->name()] = inputs[i];
      }
      return session_.Run(named);
    });
    for (size_t i = 0; i < samples.size(); ++i) {
      const std::span whole = std::span(outputs[i]).last(num_outputs_);
      decoder.Learn(samples[i], whole);
      kept.push_back(decoder.Decode(samples[i], whole));
      if (annotated_) annotated_->Add(samples[i], kept.back(), decoder);
      outputs[i].resize(outputs[i].size() - num_outputs_);
      accuracy_.Add(outputs[i][0], samples[i].label);
    }
    return outputs;
  }
  const AccuracyMeter& accuracy() const { return accuracy_; }
  std::optional<AnnotationScore> Annotated() const {
    return annotated_ ? std::optional(annotated_->Result()) : std::nullopt;
  }

 private:
  Session session_;
  const Graph& fed_;
  size_t num_outputs_;
  AccuracyMeter accuracy_;
  std::optional<AnnotationMeter> annotated_;
};

Preprocess PreprocessOfData(const DataSource& data) {
  const Metadata metadata = data.metadata();
  OCTAVO_REQUIRE(metadata.contains(kPreprocessKey),
                 "annotations go with image files, and the data holds none");
  return PreprocessFromJson(metadata.at(kPreprocessKey));
}

/// The reference, if it takes the same inputs. A float model shows best where its samples lie.
const Graph* FloatForm(const Graph& graph, const std::optional<Model>& reference) {
  const bool fits =
      reference && std::ranges::is_permutation(graph.inputs(), reference->graph().inputs(), {},
                                               &Node::name, &Node::name);
  return fits ? &reference->graph() : nullptr;
}

}  // namespace

Evaluation EvaluateModel(const Model& model, DataSource& data, const EvaluateOptions& options) {
  CheckThreads(options.threads);
  const ThreadScope team(options.threads);
  const Graph& graph = model.graph();
  const Unwrap unwrap =
      options.reference ? CommonUnwrap(graph, options.reference->graph()) : Unwrap::kDecisions;
  Contestant tested(graph, unwrap, graph);
  std::optional<Contestant> reference;
  std::optional<FidelityMeter> meter;
  if (options.reference) {
    const Graph& other = options.reference->graph();
    reference.emplace(other, unwrap, graph);
    meter.emplace(WithInputOrder(other, graph), FindScoredOutputs(other, unwrap));
  }

  std::optional<Annotations> annotations;
  if (!options.annotations.empty()) {
    const Preprocess preprocess = PreprocessOfData(data);
    tested.ScoreAgainst(annotations.emplace(options.annotations), preprocess);
    if (reference) reference->ScoreAgainst(*annotations, preprocess);
  }

  Evaluation evaluation;
  TaskDecoder decoder;
  TaskMeter task;
  SampleReader reader(graph, data, options.sampling, FloatForm(graph, options.reference));
  for (std::vector<Sample> samples; !(samples = reader.Next()).empty();) {
    std::vector<TaskResult> found;
    std::vector<TaskResult> truths;
    Outputs expected;
    // The reference comes first, since the decoder learns from what it sees first.
    if (reference) {
      expected =
          WithContext("the reference", [&] { return reference->Run(samples, decoder, truths); });
      meter->Preview(samples);
    }
    const Outputs actual = tested.Run(samples, decoder, found);
    for (size_t i = 0; i < expected.size(); ++i) {
      meter->Add(samples[i], actual[i], expected[i]);
      task.Add(found[i], truths[i]);
    }
    OCTAVO_REQUIRE(reference || annotations || tested.accuracy().Result(),
                   "there is nothing to evaluate against: ", tested.accuracy().why_not(),
                   ", and no reference model is given");
    evaluation.samples += std::ssize(samples);
    if (options.progress) options.progress("evaluating", evaluation.samples, data.size());
  }
  OCTAVO_REQUIRE(evaluation.samples > 0, "the data holds no samples");
  evaluation.accuracy = tested.accuracy().Result();
  evaluation.annotated = tested.Annotated();
  if (reference) {
    evaluation.reference_accuracy = reference->accuracy().Result();
    evaluation.reference_annotated = reference->Annotated();
    task.AddTo(evaluation.fidelity.emplace(meter->Result()));
  }
  return evaluation;
}

}  // namespace octavo
