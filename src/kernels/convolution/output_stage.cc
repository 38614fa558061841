#include "kernels/convolution/output_stage.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

namespace octavo::kernels {
namespace {

/// gain * x + shift
struct Line {
  double gain = 1;
  double shift = 0;

  Line Then(Line next) const { return {gain * next.gain, shift * next.gain + next.shift}; }
};

bool IsLinear(const EpilogueStep& step) {
  return step.kind == StepKind::kScale || step.kind == StepKind::kLinear;
}

Line LineOf(const EpilogueStep& step, int64_t channel) {
  return step.kind == StepKind::kScale ? Line{step.factors[channel]} : Line{step.alpha, step.beta};
}

/// An activation as gate(argument(x)) * factor(x) + shift.
struct GatedForm {
  Gate gate = Gate::kSteps;
  Line argument;
  Line factor;
  double shift = 0;
};

GatedForm GatedFormOf(const EpilogueStep& step) {
  constexpr double kLog2e = std::numbers::log2e;
  constexpr Line kOne = {0, 1};
  // A wider clip would lose too many of a small value's digits.
  constexpr double kWidestClip = 16;
  const double width = double{step.beta} - step.alpha;
  switch (step.kind) {
    case StepKind::kRelu:
    case StepKind::kLeaky:
    case StepKind::kPrelu:
      return {Gate::kLeaky};
    case StepKind::kClip:
      if (!(width > 0 && width <= kWidestClip)) return {};
      return {Gate::kHard, {1 / width, -step.alpha / width}, {0, width}, step.alpha};
    case StepKind::kHardSigmoid:
      return {Gate::kHard, {step.alpha, step.beta}, kOne};
    case StepKind::kHardSwish:
      return {Gate::kHard, {step.alpha, step.beta}};
    case StepKind::kSigmoid:
      return {Gate::kLogistic, {-kLog2e}, kOne};
    case StepKind::kSwish:
      return {Gate::kLogistic, {-kLog2e * step.alpha}};
    default:
      return {};
  }
}

enum Number : uint8_t {
  kMultiplier,
  kBias,
  kGateMultiplier,
  kGateBias,
  kOffset,
  kAddendScale,
  kNumbers
};

/// Of one channel. `activation` is the place of the only step that is neither linear nor the add,
/// which comes later, or else the number of steps.
std::array<double, kNumbers> NumbersOf(const OutputFormula& formula, size_t activation,
                                       const GatedForm& form, int64_t channel) {
  const Epilogue& steps = formula.steps;
  const bool is_gated = activation < steps.size();
  Line before = {formula.multiplier[channel], formula.bias[channel]};
  Line after;
  double addend_scale = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].kind == StepKind::kAdd) {
      addend_scale = formula.addend_scale;
      after.shift -= addend_scale * formula.addend_zero_point;
    } else if (i != activation) {
      const Line line = LineOf(steps[i], channel);
      Line& part = is_gated && i < activation ? before : after;
      part = part.Then(line);
      addend_scale *= line.gain;
    }
  }
  if (!formula.folded) {
    after = after.Then({formula.output_multiplier, formula.output_offset});
    addend_scale *= formula.output_multiplier;
  }
  if (!is_gated) return {before.Then(after).gain, before.Then(after).shift, 0, 0, 0, addend_scale};
  const Line argument = before.Then(form.argument);
  Line factor = before.Then(form.factor).Then({after.gain});
  if (form.gate == Gate::kLeaky) {
    const EpilogueStep& step = steps[activation];
    const double slope = step.kind == StepKind::kPrelu   ? formula.slopes[channel]
                         : step.kind == StepKind::kLeaky ? step.alpha
                                                         : 0;
    factor = {after.gain, after.gain * slope};
  }
  return {factor.gain,
          factor.shift,
          argument.gain,
          argument.shift,
          after.gain * form.shift + after.shift,
          addend_scale};
}

/// A bound on the size of what a channel computes from sums of up to this size.
double Largest(const std::array<double, kNumbers>& numbers, Gate gate, double sum) {
  const auto size = [&](Number number) { return std::abs(numbers[number]); };
  const double argument = sum * size(kGateMultiplier) + size(kGateBias);
  const double product = gate == Gate::kLeaky ? argument * (size(kMultiplier) + size(kBias))
                                              : sum * size(kMultiplier) + size(kBias);
  return argument + product + size(kOffset) + 255 * size(kAddendScale);
}

}  // namespace

OutputStage::OutputStage(const QuantizedConvolution& convolution, const Placement& placement)
    : formula_{.low = convolution.formula.low, .high = convolution.formula.high},
      addend_slot_(convolution.addend_slot) {
  const int64_t channels = convolution.output_channels;
  const int64_t padded = channels + kMaxBlockChannels;
  CheckFactorCounts(convolution.formula.steps, channels);
  numbers_.resize(kNumbers * padded);
  const Gate gate = FindGate(convolution);
  if (gate == Gate::kSteps) KeepSteps(convolution.formula, channels);
  const auto array = [&](Number number) { return &numbers_[number * padded]; };
  output_ = {.gate = gate,
             .multiplier = array(kMultiplier),
             .bias = array(kBias),
             .gate_multiplier = array(kGateMultiplier),
             .gate_bias = array(kGateBias),
             .offset = array(kOffset),
             .addend_scale = array(kAddendScale),
             .formula = &formula_,
             .channels = channels,
             .pixel_stride = placement.pixel_stride > 0 ? placement.pixel_stride : channels,
             .dtype = convolution.output_type,
             .signed_addend = convolution.addend_type == DType::kInt8,
             .finish = BestFinish()};
}

Gate OutputStage::FindGate(const QuantizedConvolution& convolution) {
  const OutputFormula& formula = convolution.formula;
  const Epilogue& steps = formula.steps;
  // A folded formula keeps its order, and so its bits.
  const bool reorders = formula.folded && formula.addend_zero_point != 0;
  if (HasStep(steps, StepKind::kAdd) && (reorders || convolution.addend_type == DType::kInt8)) {
    return Gate::kSteps;
  }
  size_t activation = steps.size();
  bool has_added = false;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].kind == StepKind::kAdd) {
      has_added = true;
    } else if (!IsLinear(steps[i])) {
      if (has_added || activation < i) return Gate::kSteps;
      activation = i;
    }
  }
  const GatedForm form =
      activation < steps.size() ? GatedFormOf(steps[activation]) : GatedForm{Gate::kNone};
  if (form.gate == Gate::kSteps) return Gate::kSteps;

  const int64_t channels = convolution.output_channels;
  const int64_t terms = convolution.weights.size() / channels;
  // x86 converts a float past the range of int32 to the lowest one, which would saturate to 0.
  const double limit = convolution.output_type == DType::kFloat32 ? 1e38 : 2e9;
  for (int64_t c = 0; c < channels; ++c) {
    const std::array<double, kNumbers> numbers = NumbersOf(formula, activation, form, c);
    if (!(Largest(numbers, form.gate, 255.0 * 128 * static_cast<double>(terms)) < limit)) {
      return Gate::kSteps;
    }
    for (int i = 0; i < kNumbers; ++i) {
      numbers_[i * (channels + kMaxBlockChannels) + c] = static_cast<float>(numbers[i]);
    }
  }
  return form.gate;
}

void OutputStage::KeepSteps(const OutputFormula& formula, int64_t channels) {
  formula_ = formula;
  for (EpilogueStep& step : formula_.steps) {
    if (step.kind == StepKind::kScale) step.factors.resize(channels + kMaxBlockChannels);
  }
  for (auto* values : {&formula_.multiplier, &formula_.bias, &formula_.slopes}) {
    if (!values->empty()) values->resize(channels + kMaxBlockChannels);
  }
}

Output OutputStage::For(const KernelArgs& args) const {
  Output output = output_;
  output.data = args.out<std::byte>();
  output.addend = addend_slot_ < 0 ? nullptr : args.in<uint8_t>(addend_slot_);
  return output;
}

}  // namespace octavo::kernels
