#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/convolution/quantized_convolution.h"
#include "kernels/kernel.h"

namespace octavo::kernels {

/// The lists of steps that are common enough to be done in registers.
enum class StepPattern : uint8_t { kNone, kPrelu, kHardSwish, kOther };

/// Where the results of one call go, and how sums become them. Inner loops copy it, since a store
/// of bytes would otherwise make the compiler read every field again.
struct Output {
  std::byte* data;
  /// Null if there is none.
  const uint8_t* addend;
  /// Like the formula's slopes, these run on past the last channel for a whole block.
  const float* multiplier;
  const float* bias;
  const float* addend_scale;
  /// For the result of the formula's steps.
  const float* output_multiplier;
  const float* output_offset;
  /// Without the scales, linear steps and add at its end, which these numbers have taken in.
  const OutputFormula* formula;
  int64_t channels;
  /// In elements.
  int64_t pixel_stride;
  DType dtype;
  bool signed_addend;
  /// The addend comes after all else, and not among the formula's steps.
  bool adds_last;
  StepPattern steps;
  /// Saturating to uint8 is all the clamping that it takes.
  bool only_saturates;
};

/// The part of a kernel that all convolutions share.
class OutputStage {
 public:
  OutputStage(const QuantizedConvolution& convolution, const Placement& placement);
  OutputStage(const OutputStage&) = delete;
  OutputStage& operator=(const OutputStage&) = delete;

  Output For(const KernelArgs& args) const;

 private:
  /// Returns whether the add was one of them.
  bool TakeInLinearSteps();

  OutputFormula formula_;
  std::vector<float> addend_scale_;
  std::vector<float> output_multiplier_;
  std::vector<float> output_offset_;
  int addend_slot_;
  Output output_;
};

}  // namespace octavo::kernels
