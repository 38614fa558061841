#pragma once

#include <string>
#include <vector>

#include "graph/infer.h"

namespace octavo {

/// The names that an input's file or variable, or an output's file, gives its open dimensions.
/// There is an entry for each axis.
std::vector<std::string> DeclaredNames(const Graph& graph, const std::string& name,
                                       const Value& value, const std::optional<Shape>& shape);

/// Follows those names through a graph, by inferring it at two sets of sizes for them.
class DimensionNames {
 public:
  /// `known` is as Infer takes it.
  DimensionNames(const Graph& graph, const GraphFacts& facts, const InfoMap& known);

  /// For each axis: "batch", "batch*sequence", "4*width", "height/2" or nothing.
  std::vector<std::string> Of(const Value& value) const;

 private:
  std::string Explain(int64_t first, int64_t second) const;

  const GraphFacts& facts_;
  std::vector<std::string> names_;
  /// Empty if the graph does not run at those sizes.
  std::vector<GraphFacts> trials_;
};

}  // namespace octavo
