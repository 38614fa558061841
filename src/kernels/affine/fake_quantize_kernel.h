#pragma once

#include <cstdint>

#include "kernels/affine/runs.h"
#include "octavo/affine/fake_quantize.h"

namespace octavo::affine {

enum class Formula : uint8_t {
  /// round(x * (1 / scale)) + zero_point
  kIntegerZeroPoint,
  /// round(fma(x, 1 / scale, zero_point)), with the way back in float64
  kFractionalZeroPoint,
  /// round(x * k) with k = limits.max / amax, and a division on the way back. `scale` holds amax,
  /// and `zero_point` zeros.
  kAmax,
};

struct FakeQuantizeJob {
  /// float16, float32 or float64.
  DType dtype = DType::kFloat32;
  const void* x = nullptr;
  /// May be `x`.
  void* y = nullptr;
  /// Null if it is not wanted.
  bool* mask = nullptr;
  AxisSplit split;
  /// One entry a channel.
  const float* scale = nullptr;
  const float* zero_point = nullptr;
  Limits limits;
  RoundMode round_mode = RoundMode::kHalfEven;
  Formula formula = Formula::kIntegerZeroPoint;
};

/// Vectorized and threaded, with the same bits on every CPU. Allocates nothing.
void RunFakeQuantize(const FakeQuantizeJob& job);

}  // namespace octavo::affine
