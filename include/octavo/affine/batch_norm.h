#pragma once

#include <cstdint>

#include "octavo/affine/observer.h"
#include "octavo/affine/quantize.h"
#include "octavo/tensor.h"

namespace octavo::affine {

/// A float batch norm at inference: (x - mean) / sqrt(variance + eps) * weight + bias.
struct BatchNormLayer {
  /// Each has one entry a channel.
  Tensor weight;
  Tensor bias;
  Tensor mean;
  Tensor variance;
  double eps = 1e-5;
  /// Whether a ReLU follows.
  bool relu = false;
};

/// Batch norm from codes to codes.
struct OCTAVO_API QuantizedBatchNorm {
  BatchNormLayer layer;
  /// Of the output.
  double scale = 1;
  int32_t zero_point = 0;

  /// `output` has watched what the float layer gives.
  static QuantizedBatchNorm FromFloat(const BatchNormLayer& layer, const Observer& output);

  /// `x` is quantized per tensor, and has rank 2 to 5 with its channels on axis 1. The result has
  /// its type and shape.
  QuantizedTensor operator()(const QuantizedTensor& x) const;
};

}  // namespace octavo::affine
