#pragma once

#include <vector>

#include "octavo/tensor.h"

namespace octavo {

class Fields;

struct ReduceParams {
  Shape axis;
  bool keepdims = false;
  bool exclude = false;
  bool allow_scalar = false;

  void Declare(Fields& fields);
};

/// A flag for each axis: whether it is reduced.
std::vector<bool> ReducedAxes(const ReduceParams& params, int rank);
Shape ReducedShape(const ReduceParams& params, const Shape& input);

}  // namespace octavo
