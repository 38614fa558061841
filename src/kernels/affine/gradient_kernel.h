#pragma once

#include "kernels/affine/runs.h"
#include "octavo/affine/quantize.h"

namespace octavo::affine {

struct GradientJob {
  const float* grad = nullptr;
  const float* x = nullptr;
  float* grad_x = nullptr;
  /// One entry a channel. The zero points are whole numbers.
  const float* scale = nullptr;
  const float* zero_point = nullptr;
  Limits limits;
  float grad_factor = 1;
};

/// Writes the run's part of `grad_x`, and adds its terms to the sums, which have an entry a
/// channel.
void AddGradients(const GradientJob& job, Run run, double* scale_sums, double* zero_point_sums);

}  // namespace octavo::affine
