#pragma once

#include <vector>

#include "graph/prepare_context.h"
#include "graph/properties.h"

namespace octavo {

class Fields;

struct TransposeParams {
  Shape axes;

  void Declare(Fields& fields);
};

/// The input axis that each output axis is.
std::vector<int> Permutation(const TransposeParams& params, int rank);

/// Fills output 0 with copies of input 0, whose axes are its last ones. This also broadcasts.
KernelCandidate TileCandidate(const PrepareContext& context);
/// The axes that such a node leaves alone, or stretches from length 1.
std::vector<AxisLink> TileAxes(const NodeFacts& facts);

}  // namespace octavo
