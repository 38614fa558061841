#pragma once

#include <string_view>

#include "graph/graph.h"

namespace octavo {

/// Turns the variables named in `params` into constants and makes names unique. Keys may start
/// with "arg:" or "aux:". float16, bfloat16 and float64 become float32. Throws if a weight has
/// the wrong shape, or is missing while others are given.
Graph BindParameters(const Graph& graph, const TensorMap& params);

/// Adds a suffix to repeated node and value names; the first holder keeps its name. Variables of
/// one name become one. The origins keep what the user wrote.
Graph MakeNamesUnique(const Graph& graph);

/// Replaces each value that depends on constants alone by a constant.
Graph FoldConstants(const Graph& graph);

/// Checks what a pass made of `before`: it infers without conflict, and its inputs and outputs
/// have the names, types and shapes that they had. Returns `after` with unique names.
Graph Verified(std::string_view pass, const Graph& before, const Graph& after);

/// Whether any node works on 8-bit data with a range.
bool IsQuantized(const Graph& graph);

}  // namespace octavo
