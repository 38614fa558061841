#pragma once

#include <algorithm>
#include <cstdint>

#include "core/shape.h"
#include "kernels/convolution/quantized_convolution.h"

namespace octavo::kernels {

inline constexpr int64_t kCacheLine = 64;

/// A run of rows, columns or other items.
struct Interval {
  int64_t first;
  int64_t count;

  bool Holds(int64_t item) const { return item >= first && item < first + count; }
};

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
  /// It lies outside the input if the tap falls on padding.
  int64_t InputAt(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - pad;
  }
  /// The outputs for which a tap falls on the input.
  Interval OutputsInside(int64_t tap) const;
  /// At stride 1, the outputs that lie `dilation` apart form a phase. It reads inputs that lie as
  /// far apart, and so is a window without dilation.
  int64_t phases() const { return std::min(dilation, output); }
  WindowAxis Phase(int64_t index) const;
  int64_t FirstInputOfPhase(int64_t index) const {
    return ((index - pad) % dilation + dilation) % dilation;
  }
};

/// A convolution of one or two spatial axes, seen as one of two.
struct Geometry {
  explicit Geometry(const QuantizedConvolution& convolution);

  int64_t output_pixels() const { return batch * y.output * x.output; }
  int64_t taps() const { return y.kernel * x.kernel; }

  /// Copies a rectangle of one padded image, as unsigned bytes, so that no inner loop has an edge.
  void CopyPadded(const uint8_t* source, int64_t image, Interval rows, Interval columns,
                  uint8_t* destination) const;
  /// The same for rows and columns that lie as far apart as the taps.
  void CopyPhase(const uint8_t* source, int64_t image, Interval rows, Interval columns,
                 uint8_t* destination) const;

  int64_t batch;
  int64_t channels;
  int64_t filters;
  int64_t groups;
  WindowAxis y;
  WindowAxis x;
  bool signed_source;
  uint8_t padding;
};

}  // namespace octavo::kernels
