#pragma once

#include <vector>

#include "graph/graph.h"

namespace octavo {

/// The graph's outputs, except those that list what its layers' results selected, such as boxes.
/// The smallest error changes their order or number, so they give way to the scores, boxes and
/// features that the selection starts from.
std::vector<Value> OutputsBeforeSelection(const Graph& graph);

/// Whether the shape of a value depends on what these inputs hold.
bool ShapeDependsOnData(const Graph& graph, const Value& value, const ShapeMap& input_shapes);

}  // namespace octavo
