#include "kernels/window.h"

#include <algorithm>

#include "core/shape.h"

namespace octavo {

int64_t Window::Overhang(int axis) const {
  const int64_t reach = (output[axis] - 1) * stride[axis] + Extent(axis);
  return std::max<int64_t>(0, reach - pad_begin[axis] - input[axis] - pad_end[axis]);
}

Window PointwiseWindow(int64_t height, int64_t width) {
  return {.input = {height, width},
          .output = {height, width},
          .kernel = {1, 1},
          .stride = {1, 1},
          .dilation = {1, 1},
          .pad_begin = {0, 0},
          .pad_end = {0, 0}};
}

Window WithThreeAxes(Window window) {
  const int missing = 3 - window.rank();
  for (Shape* list :
       {&window.input, &window.output, &window.kernel, &window.stride, &window.dilation}) {
    list->insert(list->begin(), missing, 1);
  }
  for (Shape* list : {&window.pad_begin, &window.pad_end}) list->insert(list->begin(), missing, 0);
  return window;
}

Shape Prepend(int64_t first, int64_t second, const Shape& rest) {
  Shape shape = {first, second};
  for (const int64_t dim : rest) shape.push_back(dim);
  return shape;
}

std::vector<WindowSpan> WindowSpans(const Window& window, int axis) {
  const int64_t size = window.input[axis];
  const int64_t dilation = window.dilation[axis];
  std::vector<WindowSpan> spans(window.output[axis]);
  for (int64_t output = 0; output < window.output[axis]; ++output) {
    const int64_t start = output * window.stride[axis] - window.pad_begin[axis];
    const auto taps_before = [&](int64_t limit) {
      return std::min(CeilDiv(std::max<int64_t>(limit - start, 0), dilation), window.kernel[axis]);
    };
    const int64_t count = taps_before(size) - taps_before(0);
    spans[output] = {.first = count > 0 ? start + taps_before(0) * dilation : 0,
                     .count = count,
                     .padded_count = taps_before(size + window.pad_end[axis])};
  }
  return spans;
}

}  // namespace octavo
