#pragma once

#include <cstdint>
#include <optional>

#include "octavo/tensor.h"

namespace octavo {

inline int Rank(const Shape& shape) { return static_cast<int>(shape.size()); }
bool IsKnown(const Shape& shape);

/// The product of dimensions [begin, end), or kUnknownDim if one of them is. Throws past
/// kMaxElements.
int64_t Product(const Shape& shape, int begin, int end);
inline int64_t NumElements(const Shape& shape) { return Product(shape, 0, Rank(shape)); }

/// Counts a negative axis from the end. Throws if it lies outside the rank.
int NormalizeAxis(int64_t axis, int rank);
/// What both shapes say, or nullopt if they disagree.
std::optional<Shape> Unify(const Shape& a, const Shape& b);
/// NumPy's broadcasting. Throws if the shapes do not fit.
Shape Broadcast(const Shape& a, const Shape& b);
/// Row-major strides, in elements.
Shape Strides(const Shape& shape);

constexpr int64_t CeilDiv(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t RoundUp(int64_t value, int64_t step) { return CeilDiv(value, step) * step; }

}  // namespace octavo
