#pragma once

#include <cstdint>

#include "octavo/tensor.h"

namespace octavo {

/// Turns weights (a, b / groups, kernel...) into (b, a / groups, kernel...). A float Deconvolution
/// has its input channels first, and a quantized one its output channels.
Tensor SwapChannelAxes(const Tensor& weights, int64_t groups);

}  // namespace octavo
