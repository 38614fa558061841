#pragma once

#include <array>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/window.h"

namespace octavo {

/// Pooling over any windows that are boxes, channels last, with three spatial axes.
struct SpanPooling {
  PoolingKind type = PoolingKind::kAvg;
  int64_t batch = 1;
  int64_t channels = 1;
  std::array<int64_t, 3> input = {1, 1, 1};
  std::array<int64_t, 3> dilation = {1, 1, 1};
  std::array<std::vector<WindowSpan>, 3> spans;
  /// Whether an average divides by `padded_count` in place of `count`.
  bool counts_padding = false;
  /// If set, an average divides by this instead, and a maximum sees the padding as zeros.
  int64_t legacy_divisor = 0;
  /// For kLp.
  float power = 2;

  void operator()(const KernelArgs& args) const;

 private:
  void PoolWindow(const float* image, const std::array<WindowSpan, 3>& box, float* output) const;
  void Accumulate(const float* pixel, float* output) const;
};

}  // namespace octavo
