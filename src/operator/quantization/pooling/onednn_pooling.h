#pragma once

#include <optional>

#include "graph/prepare_context.h"
#include "operator/nn/pooling.h"
#include "operator/quantization/encodings.h"

namespace octavo {

/// Quantized pooling on oneDNN, unless a window holds no data. A `form` of 8 bits without an
/// encoding keeps the input's.
std::optional<KernelCandidate> OneDnnPoolingCandidate(const PrepareContext& context,
                                                      const PoolingParams& params,
                                                      const OutputForm& form);

}  // namespace octavo
