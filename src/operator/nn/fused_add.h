#pragma once

#include <string>

#include "graph/properties.h"
#include "kernels/epilogue.h"

namespace octavo {

class Fields;

/// The slots are lhs and rhs, of one shape, and slope if the epilogue reads one.
struct FusedAddParams {
  /// The activations that follow the sum.
  Epilogue epilogue;

  void Declare(Fields& fields);
  void Check() const;
};

/// The shapes of those slots and of output 0.
void InferFusedAdd(InferContext& context);
std::vector<AxisLink> FusedAddAxes(const NodeFacts& facts);

}  // namespace octavo
