#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// A value by which a model is judged.
struct ScoredOutput {
  Value value;
  /// The axis along which a softmax or argmax reads it, if one does, as in Head.
  std::optional<int> class_axis;
  bool is_concat_part = false;
};

/// How far back from a graph's outputs to look, from the fairest to the plainest.
enum class Unwrap : uint8_t { kConcatParts, kDecisions, kNothing };

/// What the outputs are made from, before any softmax or non-maximum suppression, which would hide
/// or magnify errors, and with a final Concat in its parts, since large ones would drown the small.
/// A float graph and its INT8 form give matching lists.
std::vector<ScoredOutput> FindScoredOutputs(const Graph& graph,
                                            Unwrap unwrap = Unwrap::kConcatParts);

/// A graph with the same inputs that computes those values, 8-bit ones as float32, and after them
/// the graph's own outputs.
Graph ScoredGraph(const Graph& graph, const std::vector<ScoredOutput>& outputs,
                  const Registry& registry);

}  // namespace octavo
