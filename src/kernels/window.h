#pragma once

#include <cstdint>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

/// A sliding window on known shapes, with every default and convention resolved. Each list has an
/// entry for each spatial axis.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape stride;
  /// 1 means none.
  Shape dilation;
  Shape pad_begin;
  /// The real padding. Under `full` the last window may hang over it.
  Shape pad_end;

  int rank() const { return static_cast<int>(kernel.size()); }
  /// From a window's first tap to its last.
  int64_t Extent(int axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  /// How far the last window reaches past the real padding.
  int64_t Overhang(int axis) const;
};

/// A 1x1 kernel with no padding.
Window PointwiseWindow(int64_t height, int64_t width);

/// The same window with leading axes of size 1, so that one loop serves every rank.
Window WithThreeAxes(Window window);

/// (first, second, rest...)
Shape Prepend(int64_t first, int64_t second, const Shape& rest);

/// Where one window meets the data along one axis.
struct WindowSpan {
  /// The first tap that holds data, and how many do. A window may hold none.
  int64_t first = 0;
  int64_t count = 0;
  /// The taps that lie in the data or the real padding. An overhang never counts.
  int64_t padded_count = 0;
};

/// One for each output of the axis.
std::vector<WindowSpan> WindowSpans(const Window& window, int axis);

enum class PoolingKind : uint8_t { kMax, kAvg, kSum, kLp };

}  // namespace octavo
