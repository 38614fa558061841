#pragma once

#include <cstdint>
#include <vector>

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"

namespace octavo {

/// Below this many elements a chunk of simple work costs more to hand out than to do.
inline constexpr int64_t kElementsPerThread = 1 << 15;

/// Bounds a parameter, so that arithmetic on it and a dimension cannot overflow.
inline void RequireBetween(const char* name, int64_t value, int64_t lowest,
                           int64_t highest = kMaxElements) {
  OCTAVO_REQUIRE(value >= lowest && value <= highest, name, " must be from ", lowest, " to ",
                 highest, ", not ", value);
}

inline void RequireRank(const Shape& shape, int rank) {
  OCTAVO_REQUIRE(Rank(shape) == rank, "expected rank ", rank, ", got the shape ", shape);
}

// Arithmetic on dimensions that may be unknown.
inline int64_t Times(int64_t a, int64_t b) { return Product({a, b}, 0, 2); }
inline int64_t Plus(int64_t a, int64_t b) { return a < 0 || b < 0 ? kUnknownDim : a + b; }
inline int64_t DividedExactly(int64_t dim, int64_t parts) {
  if (dim == kUnknownDim) return dim;
  OCTAVO_REQUIRE(dim % parts == 0, "a dimension of ", dim, " does not divide by ", parts);
  return dim / parts;
}

/// A flag for each axis: whether it is listed. An axis may not be listed twice.
inline std::vector<bool> AxisFlags(const Shape& axes, int rank) {
  std::vector<bool> listed(rank);
  for (const int64_t axis : axes) {
    const int index = NormalizeAxis(axis, rank);
    OCTAVO_REQUIRE(!listed[index], "axis ", index, " is listed twice");
    listed[index] = true;
  }
  return listed;
}

inline Shape WithoutAxis(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

inline Shape WithAxis(Shape shape, int axis, int64_t dim) {
  shape.insert(shape.begin() + axis, dim);
  return shape;
}

/// MXNet's classic operators give the shape (1) where NumPy's give a scalar.
inline Shape ScalarAsVector(Shape shape, bool allow_scalar) {
  if (shape.empty() && !allow_scalar) shape.push_back(1);
  return shape;
}

inline constexpr const char* kAllowScalarDoc =
    "Gives a result of rank 0 in place of the shape (1). Not in MXNet.";

}  // namespace octavo
