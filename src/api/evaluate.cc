#include "octavo/evaluate.h"

#include <algorithm>

#include "api/builtin_operators.h"
#include "api/calibration.h"
#include "calibration/sample_reader.h"
#include "core/check.h"
#include "core/parallel.h"
#include "evaluation/scoring.h"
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
        fed_(fed) {}

  Outputs Run(std::span<const Sample> samples) {
    Outputs outputs = RunSamples(samples, [&](const std::vector<Tensor>& inputs) {
      TensorMap named;
      for (size_t i = 0; i < inputs.size(); ++i) {
        named[inputs.size() == 1 ? "" : fed_.inputs()[i]->name()] = inputs[i];
      }
      return session_.Run(named);
    });
    for (size_t i = 0; i < samples.size(); ++i) accuracy_.Add(outputs[i][0], samples[i].label);
    return outputs;
  }
  const AccuracyMeter& accuracy() const { return accuracy_; }

 private:
  Session session_;
  const Graph& fed_;
  AccuracyMeter accuracy_;
};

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

  Evaluation evaluation;
  SampleReader reader(graph, data);
  for (std::vector<Sample> samples; !(samples = reader.Next()).empty();) {
    const Outputs actual = tested.Run(samples);
    if (reference) {
      const Outputs expected =
          WithContext("the reference", [&] { return reference->Run(samples); });
      meter->Preview(samples);
      for (size_t i = 0; i < samples.size(); ++i) meter->Add(samples[i], actual[i], expected[i]);
    }
    OCTAVO_REQUIRE(reference || tested.accuracy().Result(),
                   "there is nothing to evaluate against: ", tested.accuracy().why_not(),
                   ", and no reference model is given");
    evaluation.samples += std::ssize(samples);
    if (options.progress) options.progress("evaluating", evaluation.samples, data.size());
  }
  OCTAVO_REQUIRE(evaluation.samples > 0, "the data holds no samples");
  evaluation.accuracy = tested.accuracy().Result();
  if (reference) {
    evaluation.reference_accuracy = reference->accuracy().Result();
    evaluation.fidelity = meter->Result();
  }
  return evaluation;
}

}  // namespace octavo
