#pragma once

#include <string>

#include "graph/value_info.h"

namespace octavo {

class Fields;

/// The slots are lhs and rhs, of one shape, and slope if the epilogue reads one.
struct FusedAddParams {
  /// The activations that follow the sum.
  std::string epilogue;

  void Declare(Fields& fields);
  void Check() const;
};

/// The shapes of those slots and of output 0.
void InferFusedAdd(InferContext& context);

}  // namespace octavo
