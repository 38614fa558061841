#pragma once

#include <vector>

#include "kernels/kernel.h"
#include "kernels/convolution/quantized_convolution.h"

namespace octavo {

/// Octavo's own kernel for a convolution, if it beats oneDNN's on this CPU. Whether there is one
/// does not depend on the batch or the threads. The caller sets the layouts.
std::vector<KernelOffer> FastConvolutionOffers(const QuantizedConvolution& convolution,
                                               WeightCache& weights);

}  // namespace octavo
