#pragma once

#include <cstdint>
#include <span>

#include "kernels/epilogue.h"

namespace octavo {

/// output = steps(scale * input + shift), over an array of (outer, channels, inner).
struct PointwiseWork {
  const float* input = nullptr;
  /// May be the input or the addend.
  float* output = nullptr;
  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;
  /// One for each channel, or both null.
  const float* scale = nullptr;
  const float* shift = nullptr;
  std::span<const EpilogueStep> steps;
  /// Null unless a step reads them.
  const float* addend = nullptr;
  const float* slope = nullptr;
};

/// Uses every thread that the size is worth.
void RunPointwise(const PointwiseWork& work);

}  // namespace octavo
