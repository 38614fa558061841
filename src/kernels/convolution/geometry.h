#pragma once

#include <cstdint>

#include "core/shape.h"
#include "kernels/convolution/quantized_convolution.h"

namespace octavo::kernels {

inline constexpr int64_t kCacheLine = 64;

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  /// How many positions of the padded input lie under so many outputs.
  int64_t Span(int64_t outputs) const {
    return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
  }
  bool ReadsPadding() const { return pad > 0 || Span(output) > input; }
};

/// A run of rows or columns of the padded input.
struct Interval {
  int64_t first;
  int64_t count;
};

/// A convolution of one or two spatial axes, seen as one of two.
struct Geometry {
  explicit Geometry(const QuantizedConvolution& convolution);

  int64_t output_pixels() const { return batch * y.output * x.output; }
  int64_t taps() const { return y.kernel * x.kernel; }

  /// Copies a rectangle of one padded image, as unsigned bytes, so that no inner loop has an edge.
  void CopyPadded(const uint8_t* source, int64_t image, Interval rows, Interval columns,
                  uint8_t* destination) const;

  int64_t batch;
  int64_t channels;
  int64_t filters;
  WindowAxis y;
  WindowAxis x;
  bool signed_source;
  uint8_t padding;
};

}  // namespace octavo::kernels
