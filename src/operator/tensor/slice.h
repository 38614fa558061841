#pragma once

#include <optional>
#include <vector>

#include "graph/attributes.h"
#include "graph/prepare_context.h"
#include "graph/properties.h"

namespace octavo {

class Fields;

struct SliceParams {
  OptionalInts begin;
  OptionalInts end;
  OptionalInts step;

  void Declare(Fields& fields);
  void Check() const;
};

struct SliceAxisParams {
  int64_t axis = 0;
  int64_t begin = 0;
  std::optional<int64_t> end;

  void Declare(Fields& fields);
};

/// The indices that a slice takes along one axis. `count` may be unknown.
struct AxisSlice {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};
/// One for each axis.
using Slices = std::vector<AxisSlice>;

/// Python's `begin:end:step` on an axis of length `dim`.
AxisSlice ResolveSlice(int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end,
                       int64_t step = 1);
Slices WholeAxes(const Shape& shape);
Shape SlicedShape(const Slices& slices);
/// The axes that are known to be taken whole.
std::vector<AxisLink> UncutAxes(const NodeFacts& facts, const Slices& slices);
KernelCandidate SliceCandidate(const PrepareContext& context, const Slices& slices);

}  // namespace octavo
