#include "kernels/convolution/geometry.h"

#include <algorithm>
#include <cstring>

namespace octavo::kernels {
namespace {

WindowAxis AxisOf(const Window& window, size_t axis) {
  return {window.input[axis],  window.output[axis],   window.kernel[axis],
          window.stride[axis], window.dilation[axis], window.pad_begin[axis]};
}

void CopyFlippingSigns(const uint8_t* __restrict from, int64_t count, uint8_t* __restrict to) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = from[i] ^ 0x80;
}

}  // namespace

Interval WindowAxis::OutputsInside(int64_t tap) const {
  const auto outputs_before = [&](int64_t position) {
    return std::min(CeilDiv(std::max<int64_t>(position - InputAt(0, tap), 0), stride), output);
  };
  return {outputs_before(0), outputs_before(input) - outputs_before(0)};
}

WindowAxis WindowAxis::Phase(int64_t index) const {
  const int64_t first = FirstInputOfPhase(index);
  return {.input = CeilDiv(std::max<int64_t>(input - first, 0), dilation),
          .output = CeilDiv(output - index, dilation),
          .kernel = kernel,
          .stride = stride,
          .pad = (first + pad - index) / dilation};
}

Geometry::Geometry(const QuantizedConvolution& convolution)
    : batch(convolution.batch),
      channels(convolution.input_channels),
      filters(convolution.output_channels),
      groups(convolution.groups),
      y(convolution.window.kernel.size() == 2 ? AxisOf(convolution.window, 0) : WindowAxis{}),
      x(AxisOf(convolution.window, convolution.window.kernel.size() - 1)),
      signed_source(convolution.source_type == DType::kInt8),
      padding(convolution.source_zero_point) {}

void Geometry::CopyPadded(const uint8_t* source, int64_t image, Interval rows, Interval columns,
                          uint8_t* destination) const {
  const int64_t first_column = std::max<int64_t>(columns.first - x.pad, 0);
  const int64_t end_column = std::min(columns.first + columns.count - x.pad, x.input);
  const int64_t pitch = columns.count * channels;
  const int64_t before = (first_column + x.pad - columns.first) * channels;
  const int64_t inside = (end_column - first_column) * channels;

  // Each stretch of padding runs from the end of one copied row to the start of the next.
  uint8_t* filled = destination;
  for (int64_t i = 0; i < rows.count && inside > 0; ++i) {
    const int64_t row = rows.first + i - y.pad;
    if (row < 0 || row >= y.input) continue;
    const uint8_t* from = source + ((image * y.input + row) * x.input + first_column) * channels;
    uint8_t* to = destination + i * pitch + before;
    if (to != filled) std::memset(filled, padding, to - filled);
    if (signed_source) {
      CopyFlippingSigns(from, inside, to);
    } else {
      std::memcpy(to, from, inside);
    }
    filled = to + inside;
  }
  std::memset(filled, padding, destination + rows.count * pitch - filled);
}

void Geometry::CopyPhase(const uint8_t* source, int64_t image, Interval rows, Interval columns,
                         uint8_t* destination) const {
  if (y.dilation == 1 && x.dilation == 1)
    return CopyPadded(source, image, rows, columns, destination);
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j, destination += channels) {
      CopyPadded(source, image, {rows.first + i * y.dilation, 1},
                 {columns.first + j * x.dilation, 1}, destination);
    }
  }
}

}  // namespace octavo::kernels
