#include "kernels/convolution/output_stage.h"

#include <cmath>

#include "kernels/convolution/vector_kernels.h"

namespace octavo::kernels {
namespace {

/// x86 converts a float past the range of int32 to the lowest one, which would saturate to 0.
bool StaysInInt32(const QuantizedConvolution& convolution) {
  const OutputFormula& formula = convolution.formula;
  const int64_t terms = convolution.weights.size() / convolution.output_channels;
  const float largest_sum = 255.0F * 128.0F * static_cast<float>(terms);
  for (int64_t channel = 0; channel < convolution.output_channels; ++channel) {
    const float largest = largest_sum * std::abs(formula.multiplier[channel]) +
                          std::abs(formula.bias[channel]) + 255 * std::abs(formula.addend_scale);
    if (!(largest < 2e9F)) return false;
  }
  return true;
}

StepPattern PatternOf(const OutputFormula& formula) {
  if (formula.folded && formula.addend_zero_point == 0) return StepPattern::kAtMostAdd;
  if (formula.steps.size() != 1) return StepPattern::kOther;
  if (formula.steps[0].kind == StepKind::kPrelu) return StepPattern::kPrelu;
  return formula.steps[0].kind == StepKind::kHardSwish ? StepPattern::kHardSwish
                                                       : StepPattern::kOther;
}

}  // namespace

OutputStage::OutputStage(const QuantizedConvolution& convolution, const Placement& placement)
    : formula_(convolution.formula), addend_slot_(convolution.addend_slot) {
  const int64_t channels = convolution.output_channels;
  const DType dtype = convolution.output_type;
  if (formula_.steps.size() == 1 && formula_.steps[0].kind == StepKind::kLeaky) {
    formula_.slopes.assign(channels, formula_.steps[0].alpha);
    formula_.steps[0].kind = StepKind::kPrelu;
  }
  for (auto* values : {&formula_.multiplier, &formula_.bias, &formula_.slopes}) {
    if (!values->empty()) values->resize(channels + kMaxBlockChannels);
  }
  if (formula_.folded) {
    formula_.output_multiplier = 1;
    formula_.output_offset = 0;
  }
  output_ = {
      .multiplier = formula_.multiplier.data(),
      .bias = formula_.bias.data(),
      .formula = &formula_,
      .channels = channels,
      .pixel_stride = placement.pixel_stride > 0 ? placement.pixel_stride : channels,
      .dtype = dtype,
      .signed_addend = convolution.addend_type == DType::kInt8,
      .steps = PatternOf(formula_),
      .only_saturates = formula_.folded && dtype == DType::kUInt8 && formula_.low == 0 &&
                        formula_.high == 255 && StaysInInt32(convolution),
  };
}

Output OutputStage::For(const KernelArgs& args) const {
  Output output = output_;
  output.data = args.out<std::byte>();
  output.addend = addend_slot_ < 0 ? nullptr : args.in<uint8_t>(addend_slot_);
  return output;
}

}  // namespace octavo::kernels
