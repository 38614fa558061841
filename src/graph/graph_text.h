#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace octavo {

/// The parameters that are not at their defaults, each in one spelling.
Attributes CanonicalAttributes(const Node& node);

struct GraphLine {
  /// Null for the last line, which lists the outputs.
  NodePtr node;
  std::string text;
};

/// The form that octavo/regression.h describes.
std::vector<GraphLine> GraphLines(const Graph& graph, std::span<const std::string> ignored);

}  // namespace octavo
