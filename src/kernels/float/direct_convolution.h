#pragma once

#include <memory>

#include "kernels/epilogue.h"
#include "kernels/kernel.h"
#include "kernels/window.h"

namespace octavo {

/// A float convolution of one group with constant weights. Its data is input 0, and its addend and
/// output lie channels last.
struct FloatConvolution {
  Window window;
  int64_t batch = 1;
  /// (filters, channels, kernel...)
  Tensor weight;
  Epilogue epilogue;
  /// Of the data.
  Layout layout = Layout::kChannelsLast;
  /// Positions among the kernel's inputs, or -1.
  int bias_slot = -1;
  int addend_slot = -1;
  int slope_slot = -1;
};

bool FitsDirectConvolution(const Window& window);
/// Whether the kernel can honour Placement::pixel_stride.
bool DirectConvolutionWritesStrided(Epilogue epilogue);

/// Reads the data in either layout, so that an image needs no conversion.
std::unique_ptr<Kernel> MakeDirectConvolution(const FloatConvolution& convolution,
                                              const Placement& placement, WeightCache& weights);

}  // namespace octavo
