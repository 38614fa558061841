#pragma once

#include <vector>

#include "graph/prepare_context.h"

namespace octavo {

/// The operator's best candidate, or its best on oneDNN, with a layout for every input and output.
KernelCandidate ChooseCandidate(const PrepareContext& context, bool prefer_onednn);

/// Whether an output has elements that a kernel must compute.
bool NeedsComputing(const ValueInfo& output);

/// A tensor that is followed by kBufferSlack readable bytes.
Tensor AllocateWithSlack(DType dtype, const Shape& shape);
/// A plain tensor as a kernel gets it in `layout`.
Tensor InLayout(const Tensor& plain, Layout layout);

/// Runs a node whose inputs are all constants, and returns its plain outputs.
std::vector<Tensor> RunOnConstants(const NodeFacts& facts);

}  // namespace octavo
