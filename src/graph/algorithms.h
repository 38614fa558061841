#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace octavo {

/// From one vertex to another, each in [0, count).
using Edge = std::pair<int, int>;

/// Every vertex, after all those with an edge to it. A cycle is an error that names a vertex on it.
std::vector<int> TopologicalOrder(int count, std::span<const Edge> edges,
                                  const std::function<std::string(int)>& name_of);

/// For each vertex, the number of its component. They count from 0 in order of their first vertex.
std::vector<int> ConnectedComponents(int count, std::span<const Edge> edges);

struct DotVertex {
  std::vector<std::string> lines;
  std::string colour;
};

struct DotEdge {
  Edge ends;
  std::string label;
};

std::string Graphviz(std::span<const DotVertex> vertices, std::span<const DotEdge> edges);

}  // namespace octavo
