#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/infer.h"

namespace octavo {

/// What the axes of one value stand for, as far as the operators' records tell.
struct AxisRoles {
  /// Along it, no entry of any value affects another, from the graph's inputs to its outputs. A
  /// reshape may have merged it with later axes, so that each sample has a run of entries.
  std::optional<int> sample;
  /// Beside the samples, the axis whose entries are the rows of a layer without a window.
  std::optional<int> token;
  /// The axis that the layer before it writes, or else the one that the layer after it sums over.
  std::optional<int> channel;

  bool operator==(const AxisRoles&) const = default;
};

/// By value id. An input's sample axis is the first that qualifies, and it may have none. An axis
/// of length 1 is harder to follow through a reshape, so facts of several samples tell more.
std::vector<AxisRoles> FindAxisRoles(const Graph& graph, const GraphFacts& facts);

/// By name, for the inputs that have one. Throws if the graph cannot take these shapes.
std::map<std::string, int> SampleAxesOfInputs(const Graph& graph, const ShapeMap& shapes);

}  // namespace octavo
