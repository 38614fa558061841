#include "core/shape.h"

#include <algorithm>

#include "core/check.h"
#include "core/limits.h"

namespace octavo {

std::string ToString(const Shape& shape) {
  std::vector<std::string> dims;
  for (const int64_t dim : shape) dims.push_back(dim == kUnknownDim ? "?" : std::to_string(dim));
  return Cat('(', Join(dims), ')');
}

bool IsKnown(const Shape& shape) {
  return std::ranges::all_of(shape, [](int64_t dim) { return dim >= 0; });
}

int64_t Product(const Shape& shape, int begin, int end) {
  int64_t product = 1;
  bool unknown = false;
  bool empty = false;
  for (int axis = begin; axis < end; ++axis) {
    const int64_t dim = shape[axis];
    unknown |= dim < 0;
    empty |= dim == 0;
    if (dim <= 0) continue;
    OCTAVO_REQUIRE(dim <= kMaxElements / product, "the shape ", shape, " is past the limit of ",
                   kMaxElements, " elements");
    product *= dim;
  }
  if (empty) return 0;
  return unknown ? kUnknownDim : product;
}

int NormalizeAxis(int64_t axis, int rank) {
  OCTAVO_REQUIRE(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::optional<Shape> Unify(const Shape& a, const Shape& b) {
  if (a.size() != b.size()) return std::nullopt;
  Shape both(a.size());
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] >= 0 && b[axis] >= 0 && a[axis] != b[axis]) return std::nullopt;
    both[axis] = std::max(a[axis], b[axis]);
  }
  return both;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& dim = result[result.size() - shorter.size() + i];
    const int64_t other = shorter[i];
    if (other == 1 || other == dim) continue;
    if (dim == 1 || dim == kUnknownDim) {
      dim = other;
    } else {
      OCTAVO_REQUIRE(other == kUnknownDim, "the shapes ", a, " and ", b, " do not broadcast");
    }
  }
  return result;
}

Shape Strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int axis = Rank(shape) - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace octavo
