#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "graph/operator.h"

namespace octavo {

/// A graph in which each region of nodes that work on the same tokens has become one node.
struct TokenGraph {
  /// Of those nodes.
  std::vector<std::unique_ptr<Operator>> operators;
  Graph graph;
};

/// nullopt if the graph has neither attention nor a layer with a range for each token. The result
/// does not compile for shapes at which the values of a region turn out to have different tokens.
std::optional<TokenGraph> FuseTokenRegions(const Graph& graph, WeightCache& weights);

}  // namespace octavo
