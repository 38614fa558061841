#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "octavo/tensor.h"

namespace octavo::affine {

struct Extremes {
  /// Of the finite values. It ends before it begins if there are none.
  Range range{std::numeric_limits<float>::infinity(), -std::numeric_limits<float>::infinity()};
  int64_t not_finite = 0;
  bool has_nan = false;

  void Merge(const Extremes& other) {
    range = {std::min(range.min, other.range.min), std::max(range.max, other.range.max)};
    not_finite += other.not_finite;
    has_nan |= other.has_nan;
  }
};

// Both are vectorized and threaded.

/// One entry for a whole float32 tensor, or one for each index along the axis.
std::vector<Extremes> ExtremesAlong(const Tensor& x, std::optional<int> axis);

/// Adds 1 to bin trunc((x - min) * bins / (max - min)) for each value in the range, whose top joins
/// the last bin. If the range is one point, that goes in the middle bin.
void AddToBins(std::span<const float> values, Range range, std::span<double> bins);

}  // namespace octavo::affine
