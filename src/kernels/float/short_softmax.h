#pragma once

#include <cstdint>

namespace octavo {

/// Longer lines fill a vector by themselves.
inline constexpr int64_t kLongestShortSoftmax = 12;

/// A softmax along the middle axis of (outer, size, inner), vectorized across its lines. Either
/// side may lie as (outer, inner, size) instead.
struct ShortSoftmax {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
  bool input_is_swapped = false;
  bool output_is_swapped = false;

  void Run(const float* input, float* output) const;
};

}  // namespace octavo
