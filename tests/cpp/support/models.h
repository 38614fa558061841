#pragma once

#include <string>
#include <vector>

#include "octavo/model.h"
#include "octavo/session.h"

namespace octavo {

/// Random weights that keep activations near 1, for every variable but the inputs and labels.
TensorMap RandomParameters(const Symbol& symbol, const ShapeMap& inputs, int seed = 1);
inline Model RandomModel(const Symbol& symbol, const ShapeMap& inputs, int seed = 1) {
  return {symbol, RandomParameters(symbol, inputs, seed)};
}

/// The operator of each node, in running order.
std::vector<std::string> OperatorsOf(const Model& model);
/// The last node that stands for an original one.
NodeSummary NodeFor(const Model& model, const std::string& original_name);

}  // namespace octavo
