#pragma once

#include <optional>

#include "graph/row_form.h"

namespace octavo {

/// Of a fully connected layer with these weights. It takes the bias and the epilogue from the node.
std::optional<RowForm> DenseRows(const NodeFacts& facts, kernels::LinearWeights weights);
/// Of a `take` of whole rows from the table in input 0.
std::optional<RowForm> LookupRows(const NodeFacts& facts, std::vector<float> scales);

}  // namespace octavo
