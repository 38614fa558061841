#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "graph/prepare_context.h"
#include "kernels/epilogue.h"

namespace octavo {

/// Gets the node's arguments, and output 0 as the first stage has left it.
using SecondStage = std::function<void(const KernelArgs& args, void* staged)>;

/// Has the candidate's kernel write output 0 to `staged_bytes` of scratch, and then runs `second`,
/// which the profile shows as "+<name>". With no bytes, the first stage writes the output itself.
KernelCandidate WithSecondStage(KernelCandidate candidate, size_t staged_bytes,
                                const std::string& name, SecondStage second);

/// Runs the steps of a node, with its slots "addend" and "slope", on what the candidate writes in
/// float32.
KernelCandidate WithActivations(KernelCandidate candidate, const PrepareContext& context,
                                const Epilogue& steps, int channel_axis = 1);

}  // namespace octavo
