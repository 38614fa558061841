#pragma once

#include <span>

#include "kernels/kernel.h"
#include "octavo/session.h"

namespace octavo {

/// A kernel that stands for many layers, which a profile shows one by one.
class CompoundKernel : public Kernel {
 public:
  virtual size_t num_parts() const = 0;
  virtual LayerProfile Part(size_t index) const = 0;
  /// `seconds` is empty, or has an entry for each part to hold its time. An error names its part.
  virtual void RunParts(const KernelArgs& args, std::span<double> seconds) const = 0;
  void Run(const KernelArgs& args) const final { RunParts(args, {}); }
};

}  // namespace octavo
