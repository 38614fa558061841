#pragma once

#include <string>
#include <vector>

#include "graph/infer.h"
#include "octavo/model.h"

namespace octavo {

std::vector<std::string> OriginNames(const Node& node);
/// Whether a node reads or writes quantized data.
bool WorksOnCodes(const NodeFacts& facts);

ValueSummary Summarize(const Value& value, const GraphFacts& facts);
NodeSummary Summarize(const NodePtr& node, const GraphFacts& facts);
std::string ToDot(const Graph& graph, const GraphFacts& facts);

}  // namespace octavo
