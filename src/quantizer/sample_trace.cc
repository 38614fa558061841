#include "quantizer/sample_trace.h"

#include "calibration/running.h"
#include "core/text.h"
#include "graph/control_flow.h"

namespace octavo {

std::vector<SampleTrace> TraceSamples(const Graph& graph, std::span<const Sample> samples,
                                      const std::vector<bool>& keeps) {
  const Executor executor(graph, SampleOptions(/*observable=*/true));
  std::vector<SampleTrace> traces(samples.size(), SampleTrace(graph.num_values()));
  ForEachAlone(samples.size(), [&](size_t sample) {
    executor.Run(samples[sample].inputs, [&](const LiveValue& live) {
      const int id = graph.IdOf(live.value);
      SeenValue& seen = traces[sample][id].emplace(SeenValue{live.shape});
      if (!keeps.empty() && keeps[id]) seen.contents = PlainCopy(live);
    });
  });
  return traces;
}

GraphFacts FactsOfFirstSample(const Graph& graph, std::span<const Sample> samples) {
  if (samples.empty()) return Infer(graph);
  GraphFacts facts = Infer(graph, WithShapes(InputShapes(graph, samples[0])));
  if (!HasDynamicNodes(graph)) return facts;
  const SampleTrace trace = TraceSamples(graph, samples.first(1))[0];
  std::vector<ValueInfo> infos;
  for (const NodePtr& node : graph.nodes()) {
    for (const Value& value : OutputsOf(node)) {
      ValueInfo& info = infos.emplace_back(facts[value]);
      const std::optional<SeenValue>& seen = trace[graph.IdOf(value)];
      if (node->op() != nullptr) info.shape = seen ? std::optional(seen->shape) : std::nullopt;
    }
  }
  return {graph, std::move(infos)};
}

std::map<std::string, std::string> UncalibratedNodes(const Graph& fused,
                                                     const Statistics& statistics) {
  if (!HasDynamicNodes(fused)) return {};
  const GraphFacts facts = Infer(fused);
  const Scopes scopes = FindScopes(fused);
  std::map<std::string, std::string> reasons;
  for (const NodePtr& node : fused.nodes()) {
    if (node->op() == nullptr || facts[{node}].dtype != DType::kFloat32 || !node->op()->quantize ||
        statistics.contains(node->output_name(0))) {
      continue;
    }
    const int owner = scopes.scopes[scopes.scope_of[fused.IdOf(*node)]].owner;
    reasons[node->name()] = owner < 0 ? "it had nothing to compute for any calibration sample"
                            : ControlOf(*fused.nodes()[owner]) == Control::kBranch
                                ? "no calibration sample took its branch"
                                : "no calibration sample entered its loop";
  }
  return reasons;
}

std::map<std::string, std::string> MaskedNodes(const Graph& fused, const Statistics& statistics) {
  std::map<std::string, std::string> reasons;
  for (const NodePtr& node : fused.nodes()) {
    for (const Value& value : OutputsOf(node)) {
      const auto seen = statistics.find(NameOf(value));
      if (seen == statistics.end() || !seen->second.HasSentinels()) continue;
      const std::string reason = Quote(NameOf(value)) + " holds -inf or the lowest float";
      if (node->op() != nullptr && node->op()->quantize) reasons.emplace(node->name(), reason);
      for (const Use& use : fused.UsesOf(value)) {
        if (use.node->op()->quantize) reasons.emplace(use.node->name(), reason);
      }
    }
  }
  return reasons;
}

}  // namespace octavo
