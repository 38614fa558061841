#pragma once

#include <vector>

#include "graph/registry.h"

namespace octavo {

void RegisterQuantizedRecurrent(Registry& registry);

bool IsQuantizedRecurrent(const Node& node);

/// The float layer over `inputs`, with each weight as a Cast of its codes times their scales. It
/// does not round its steps.
std::vector<Value> WithDecodedWeights(const Node& node, std::vector<Value> inputs,
                                      const Registry& registry);

}  // namespace octavo
