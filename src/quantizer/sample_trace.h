#pragma once

// What inference cannot say of a graph with control flow, or with shapes that depend on data, is
// seen by running it.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "calibration/samples.h"
#include "calibration/statistics.h"
#include "graph/infer.h"

namespace octavo {

/// By value id: what a run on one sample last computed, or nullopt if it never did. It keeps the
/// elements only of the values that are asked for.
struct SeenValue {
  Shape shape;
  std::optional<Tensor> contents;
};
using SampleTrace = std::vector<std::optional<SeenValue>>;

/// `keeps` is by value id, or empty.
std::vector<SampleTrace> TraceSamples(const Graph& graph, std::span<const Sample> samples,
                                      const std::vector<bool>& keeps = {});

/// The facts of a run on the first sample. A node that it does not run has no shapes.
GraphFacts FactsOfFirstSample(const Graph& graph, std::span<const Sample> samples);

/// By name, with the reason: the nodes that never gave calibration a number to see.
std::map<std::string, std::string> UncalibratedNodes(const Graph& fused,
                                                     const Statistics& statistics);
/// The same for those that read or write a value with sentinels, which no code can stand for.
std::map<std::string, std::string> MaskedNodes(const Graph& fused, const Statistics& statistics);

}  // namespace octavo
