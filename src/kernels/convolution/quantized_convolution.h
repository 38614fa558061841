#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/epilogue.h"
#include "kernels/window.h"
#include "octavo/tensor.h"

namespace octavo {

/// How the integer sum of output channel c becomes an output, in float32:
///
///   v = float(sum) * multiplier[c] + bias[c]                        two roundings
///   each of `steps` in turn, the add being fma(addend - addend_zero_point, addend_scale, v)
///   v = fma(v, output_multiplier, output_offset)                    unless `folded`
///   v = min(max(v, low), high), which an 8-bit output rounds half to even
///
/// Kernels that keep to this order give the same bits whenever the formula is `folded`.
struct OutputFormula {
  std::vector<float> multiplier;
  /// It takes away what the source's zero point adds to the sum.
  std::vector<float> bias;
  /// The epilogue without its trailing ReLUs and clips, which are in `low` and `high`.
  Epilogue steps;
  /// One for each channel, if a step is a PReLU.
  std::vector<float> slopes;
  float addend_scale = 0;
  int32_t addend_zero_point = 0;
  /// `steps` is at most the add, and the output's scale and every zero point are already in
  /// `multiplier`, `bias` and `addend_scale`.
  bool folded = true;
  float output_multiplier = 1;
  float output_offset = 0;
  /// Whole codes of the output's type; for float32, real bounds that may be infinite.
  float low = 0;
  float high = 255;
};

/// A quantized convolution whose weights and ranges are all known before it runs. Its source,
/// addend and output lie channels last. A fully connected layer is one with a 1x1 kernel.
struct QuantizedConvolution {
  /// One to three spatial axes.
  Window window;
  int64_t batch = 1;
  /// Over all groups.
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  int64_t groups = 1;
  /// int8, (output channels, input channels / groups, kernel...). They may break the pair rule.
  Tensor weights;
  /// What the formula was worked out from, if anything. A kernel keeps it in the weight cache.
  std::shared_ptr<const Tensor> filter_sums;

  /// The sum is over weight * byte, the byte being a uint8 code, or an int8 code plus 128.
  DType source_type = DType::kUInt8;
  /// The byte that padding counts as.
  uint8_t source_zero_point = 0;

  /// The addend's position among the kernel's inputs, or -1; the source is input 0. The addend has
  /// the output's shape, and may share its buffer if the candidate says so.
  int addend_slot = -1;
  DType addend_type = DType::kUInt8;

  /// uint8, int8 or float32. The range outputs are constants, which no kernel writes.
  DType output_type = DType::kUInt8;
  OutputFormula formula;
};

}  // namespace octavo
