#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace octavo {

/// Whether the kernel below can run a Convolution: two axes, one group and constant weights.
bool FitsDirectConvolution(const PrepareContext& context);
/// Whether its epilogue also lets it write into a slice of a wider value.
bool DirectConvolutionWritesStrided(const PrepareContext& context);

/// Unlike oneDNN's kernels it reads data in either layout and can write strided, which saves the
/// passes that would convert an image or copy into a concatenation. The output is channels last.
std::unique_ptr<Kernel> MakeDirectConvolution(const PrepareContext& context, Layout layout,
                                              const Placement& placement);

}  // namespace octavo
