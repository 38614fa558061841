#pragma once

#include "graph/prepare_context.h"

namespace octavo {

/// Fills output 0 with `value`, converted to its type. No input is read.
KernelCandidate FillCandidate(const PrepareContext& context, const Tensor& value);

}  // namespace octavo
