#pragma once

#include "graph/prepare_context.h"
#include "graph/properties.h"

namespace octavo {

class Fields;

struct ReshapeParams {
  Shape shape;
  bool reverse = false;
  Shape target_shape;
  bool keep_highest = false;

  void Declare(Fields& fields);
};

/// `shape`, or else the oldest spelling in its codes.
Shape ReshapeCodes(const ReshapeParams& params);
/// The shape that Reshape gives. A dimension is unknown only if it depends on one that is.
Shape ReshapedShape(const ReshapeParams& params, const Shape& input);
/// (first dimension, all the others)
Shape FlattenedShape(const Shape& input);
std::vector<AxisLink> FlattenAxes(const NodeFacts& facts);
/// A view of input 0 under output 0's shape. It stays channels last if batch and channels stay.
KernelCandidate ReshapeCandidate(const PrepareContext& context);

}  // namespace octavo
