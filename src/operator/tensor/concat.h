#pragma once

#include <vector>

#include "graph/prepare_context.h"
#include "graph/properties.h"

namespace octavo {

class Fields;

struct ConcatParams {
  int64_t num_args = 0;
  int64_t dim = 1;

  void Declare(Fields& fields);
};

/// The slots arg0, arg1 and so on.
std::vector<Slot> NumberedSlots(int64_t count);

/// The `variadic_inputs` of an operator whose parameters have `num_args`.
template <class Params>
std::vector<Slot> NumberedInputs(const Node& node) {
  return NumberedSlots(node.params<Params>().num_args);
}

/// The shape of output 0, from the first `num_args` inputs.
void InferConcat(const ConcatParams& params, InferContext& context);
std::vector<AxisLink> ConcatAxes(const ConcatParams& params, const NodeFacts& facts);
/// Joins the first `count` inputs, of output 0's type, in the layout that most of them have.
KernelCandidate ConcatCandidate(const PrepareContext& context, int count, int axis);

}  // namespace octavo
