#pragma once

#include <optional>
#include <vector>

#include "passes/tokens/head_layout.h"

namespace octavo {

/// Something that changes attention's scores before the softmax.
struct ScoreEdit {
  /// It is added, times `factor`. With a `fill` it is a condition instead.
  Value operand;
  float factor = 1;
  /// Replaces the scores where the condition is `fills_where`.
  std::optional<float> fill;
  bool fills_where = false;
  /// The scores, in the shape that they had there.
  Value scores;
};

/// softmax(scale * query @ key.T, edited) @ value, as a graph spells it.
struct ScoreChain {
  HeadsValue query;
  HeadsValue key;
  HeadsValue value;
  float scale = 1;
  /// From the last to the first.
  std::vector<ScoreEdit> edits;
  /// Likewise, from the second product to the first.
  std::vector<NodePtr> nodes;
};

/// Whether a graph has the two products that attention needs.
bool MayAttend(const Graph& graph);
/// The chain that ends in this product, if nothing else reads what is inside it.
std::optional<ScoreChain> FindScoreChain(const Graph& graph, const NodePtr& product,
                                         const ShapeProbes& probes);

}  // namespace octavo
