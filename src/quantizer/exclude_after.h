#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace octavo {

/// The nodes of `fused` that compute from any of these values or nodes of `original`, each with the
/// reason to keep it float. An unknown name is an error that suggests the nearest.
std::map<std::string, std::string> NodesAfter(const Graph& original, const Graph& fused,
                                              const std::vector<std::string>& names);

}  // namespace octavo
