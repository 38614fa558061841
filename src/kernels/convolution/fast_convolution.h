#pragma once

#include <vector>

#include "kernels/convolution/quantized_convolution.h"
#include "kernels/kernel.h"

namespace octavo {

/// Octavo's own kernel for a convolution, if it beats oneDNN's on this CPU. Whether there is one
/// does not depend on the batch or the threads. The caller sets the layouts.
std::vector<KernelCandidate> FastConvolutionCandidates(const QuantizedConvolution& convolution,
                                                       WeightCache& weights);

}  // namespace octavo
