#pragma once

#include "kernels/convolution/quantized_convolution.h"

namespace octavo {

/// A convolution of two spatial axes, one product at a time, followed by its formula. The source,
/// the addend and the result are (N, H, W, C).
Tensor ConvolveByFormula(const QuantizedConvolution& convolution, const Tensor& source,
                         const Tensor& addend);

}  // namespace octavo
