#include "kernels/convolution/output_stage.h"

#include <cmath>

#include "kernels/convolution/vector_kernels.h"

namespace octavo::kernels {
namespace {

/// x86 converts a float past the range of int32 to the lowest one, which would saturate to 0.
bool StaysInInt32(const QuantizedConvolution& convolution, const Output& output) {
  const int64_t terms = convolution.weights.size() / convolution.output_channels;
  const float largest_sum = 255.0F * 128.0F * static_cast<float>(terms);
  for (int64_t c = 0; c < convolution.output_channels; ++c) {
    const float largest = largest_sum * std::abs(output.multiplier[c]) + std::abs(output.bias[c]) +
                          255 * std::abs(output.addend_scale[c]);
    if (!(largest < 2e9F)) return false;
  }
  return true;
}

StepPattern PatternOf(const Epilogue& steps) {
  if (steps.empty()) return StepPattern::kNone;
  if (steps.size() != 1) return StepPattern::kOther;
  if (steps[0].kind == StepKind::kPrelu) return StepPattern::kPrelu;
  return steps[0].kind == StepKind::kHardSwish ? StepPattern::kHardSwish : StepPattern::kOther;
}

}  // namespace

OutputStage::OutputStage(const QuantizedConvolution& convolution, const Placement& placement)
    : formula_(convolution.formula), addend_slot_(convolution.addend_slot) {
  const int64_t channels = convolution.output_channels;
  const int64_t padded = channels + kMaxBlockChannels;
  const DType dtype = convolution.output_type;
  CheckFactorCounts(formula_.steps, channels);
  for (EpilogueStep& step : formula_.steps) {
    if (step.kind == StepKind::kScale) step.factors.resize(padded);
  }
  for (auto* values : {&formula_.multiplier, &formula_.bias, &formula_.slopes}) {
    if (!values->empty()) values->resize(padded);
  }
  addend_scale_.assign(padded, formula_.addend_scale);
  output_multiplier_.assign(padded, formula_.folded ? 1 : formula_.output_multiplier);
  output_offset_.assign(padded, formula_.folded ? 0 : formula_.output_offset);
  const bool adds_last = TakeInLinearSteps();
  if (formula_.steps.size() == 1 && formula_.steps[0].kind == StepKind::kLeaky) {
    formula_.slopes.assign(padded, formula_.steps[0].alpha);
    formula_.steps[0].kind = StepKind::kPrelu;
  }
  output_ = {
      .multiplier = formula_.multiplier.data(),
      .bias = formula_.bias.data(),
      .addend_scale = addend_scale_.data(),
      .output_multiplier = output_multiplier_.data(),
      .output_offset = output_offset_.data(),
      .formula = &formula_,
      .channels = channels,
      .pixel_stride = placement.pixel_stride > 0 ? placement.pixel_stride : channels,
      .dtype = dtype,
      .signed_addend = convolution.addend_type == DType::kInt8,
      .adds_last = adds_last,
      .steps = PatternOf(formula_.steps),
  };
  output_.only_saturates = formula_.steps.empty() && dtype == DType::kUInt8 && formula_.low == 0 &&
                           formula_.high == 255 && StaysInInt32(convolution, output_);
}

bool OutputStage::TakeInLinearSteps() {
  // A folded formula keeps its order, and so its bits.
  if (formula_.folded && formula_.addend_zero_point != 0) return false;
  bool adds_last = false;
  for (Epilogue& steps = formula_.steps; !steps.empty(); steps.pop_back()) {
    const EpilogueStep& step = steps.back();
    const StepKind kind = step.kind;
    if (kind != StepKind::kScale && kind != StepKind::kLinear && kind != StepKind::kAdd) break;
    for (size_t c = 0; c < output_multiplier_.size(); ++c) {
      if (kind == StepKind::kAdd) {
        addend_scale_[c] *= output_multiplier_[c];
        output_offset_[c] -= addend_scale_[c] * static_cast<float>(formula_.addend_zero_point);
      } else {
        output_offset_[c] += output_multiplier_[c] * step.beta;
        output_multiplier_[c] *= kind == StepKind::kScale ? step.factors[c] : step.alpha;
      }
    }
    adds_last |= kind == StepKind::kAdd;
  }
  if (adds_last) formula_.addend_zero_point = 0;
  for (size_t c = 0; formula_.steps.empty() && c < formula_.multiplier.size(); ++c) {
    formula_.multiplier[c] *= output_multiplier_[c];
    formula_.bias[c] = std::fma(formula_.bias[c], output_multiplier_[c], output_offset_[c]);
  }
  return adds_last;
}

Output OutputStage::For(const KernelArgs& args) const {
  Output output = output_;
  output.data = args.out<std::byte>();
  output.addend = addend_slot_ < 0 ? nullptr : args.in<uint8_t>(addend_slot_);
  return output;
}

}  // namespace octavo::kernels
