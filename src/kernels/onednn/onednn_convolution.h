#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "kernels/convolution/quantized_convolution.h"
#include "kernels/kernel.h"

namespace octavo {

/// A QuantizedConvolution on oneDNN, with exact sums on any CPU. The output may be int32 too.
class OneDnnConvolution {
 public:
  struct Options {
    /// The weights come with each call, and the description has none.
    bool run_time_weights = false;
    /// So does the source's zero point.
    bool run_time_zero_point = false;
    /// How far apart the input channels lie that the pair rule may have bound, if not side by side.
    int64_t pair_distance = 1;
  };

  /// The formula's arrays come with each call, so that they can follow run-time ranges.
  struct Call {
    const void* source = nullptr;
    uint8_t source_zero_point = 0;
    const int8_t* weights = nullptr;
    const float* multiplier = nullptr;
    const float* bias = nullptr;
    const float* slopes = nullptr;
    const void* addend = nullptr;
    /// For a float32 output: what makes floats of the addend, before `addend_scale`.
    QuantParams addend_params;
    void* output = nullptr;
  };

  static std::unique_ptr<const OneDnnConvolution> Create(const QuantizedConvolution& convolution,
                                                         const Options& options,
                                                         WeightCache& cache);
  virtual ~OneDnnConvolution() = default;

  /// It ends in "+slow_exact_split" if the weights would saturate this CPU's 16-bit sums.
  virtual std::string name() const = 0;
  virtual size_t scratch_bytes() const = 0;
  virtual std::unique_ptr<KernelState> NewState() const = 0;
  virtual void Run(const Call& call, std::byte* scratch, KernelState& state) const = 0;
};

}  // namespace octavo
