#pragma once

#include <vector>

#include "graph/prepare_context.h"
#include "graph/properties.h"

namespace octavo {

class Fields;

/// Of `_plus_scalar` and its family.
struct ScalarParams {
  double scalar = 1;

  void Declare(Fields& fields);
};

struct ClipParams {
  float a_min = 0;
  float a_max = 0;

  void Declare(Fields& fields);
};

/// Output 0 has the shape of input 0.
void InferShapeOfInput(InferContext& context);
/// Inputs 0 and 1 and output 0 have one shape. Suits Operator::infers_inputs.
void InferSameShape(InferContext& context);
/// Output 0 has the shape that inputs 0 and 1 broadcast to.
void InferBroadcast(InferContext& context);
/// Every input and output has the type of input 0.
void InferSameType(InferContext& context);

/// For an output with the axes of input 0, then those of input 1, each less the one given.
std::vector<AxisLink> OuterAxes(const NodeFacts& facts, int64_t first_lost, int64_t second_lost);

/// The layout in which output 0 costs least, given how the first `count` inputs lie: channels last
/// if one of the largest does.
Layout PrevailingLayout(const PrepareContext& context, int count);
/// Asks for `layout` for output 0 and each of the first `count` inputs that has its rank.
void SetLayouts(KernelCandidate& candidate, const PrepareContext& context, int count,
                Layout layout);
/// The strides of output 0, then of each input broadcast to it, in the layouts of SetLayouts.
std::vector<Shape> OperandStrides(const PrepareContext& context, int count, Layout layout);
/// Completes the candidate of a kernel that maps input 0 to output 0 element by element.
KernelCandidate PointwiseCandidate(const PrepareContext& context, KernelCandidate candidate);

}  // namespace octavo
