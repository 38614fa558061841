#include "passes/channel_factors.h"

#include <algorithm>
#include <utility>

#include "graph/attributes.h"
#include "graph/properties.h"
#include "operator/nn/batch_norm.h"

namespace octavo {
namespace {

float FactorAt(std::span<const float> factors, int64_t channel) {
  return factors.empty() ? 1 : factors[channel];
}

void ReplaceConstant(NodeSpec& spec, int slot, Tensor value) {
  spec.inputs[slot] = MakeConstant(NameOf(spec.inputs[slot]), std::move(value));
}

void ScaleLayer(const LinearForm& form, std::span<const float> in, std::span<const float> out,
                NodeSpec& spec) {
  Tensor filters = form.view.ToFilters(*ConstantOf(spec.inputs[form.weight])).Clone();
  const int64_t inputs = in.empty() ? 1 : std::ssize(in) / form.view.groups;
  const int64_t taps = filters.size() / (form.outputs * inputs);
  float* weight = filters.values<float>().data();
  for (int64_t output = 0; output < form.outputs; ++output) {
    const int64_t first = output / (form.outputs / form.view.groups) * inputs;
    for (int64_t i = 0; i < inputs; ++i) {
      const float factor = FactorAt(in, first + i) / FactorAt(out, output);
      for (int64_t tap = 0; tap < taps; ++tap) *weight++ *= factor;
    }
  }
  ReplaceConstant(spec, form.weight, form.view.FromFilters(filters));
  if (form.bias < 0) return;
  Tensor bias = ConstantOf(spec.inputs[form.bias])->Clone();
  for (int64_t output = 0; output < bias.size(); ++output) {
    bias.values<float>()[output] /= FactorAt(out, output);
  }
  ReplaceConstant(spec, form.bias, std::move(bias));
}

void ScaleBatchNorm(const Node& node, std::span<const float> in, std::span<const float> out,
                    NodeSpec& spec) {
  const auto values = [&](const char* slot) {
    return ConstantOf(node.input(slot))->values<float>();
  };
  ScaleShift map = BatchNormScaleShift(node.params<BatchNormParams>(), values("gamma"),
                                       values("beta"), values("moving_mean"), values("moving_var"));
  const int64_t channels = std::ssize(map.scale);
  for (int64_t c = 0; c < channels; ++c) {
    map.scale[c] *= FactorAt(in, c) / FactorAt(out, c);
    map.shift[c] /= FactorAt(out, c);
  }
  const auto replace = [&](const char* slot, const std::vector<float>& entries) {
    ReplaceConstant(spec, node.SlotIndex(slot), Tensor({channels}, entries));
  };
  replace("gamma", map.scale);
  replace("beta", map.shift);
  replace("moving_mean", std::vector(channels, 0.0F));
  replace("moving_var", std::vector(channels, 1.0F));
  spec.attributes["eps"] = "0";
  spec.attributes["fix_gamma"] = FormatAttribute(false);
}

bool IsSwish(const Node& node) {
  const std::optional<EpilogueStep> step = ActivationStep(node);
  return step && (step->kind == StepKind::kSwish || step->kind == StepKind::kHardSwish);
}

/// Steps with a scale wherever the next one needs other units: a curve the real ones, an add those
/// of its addend, and the end those of the output.
class RescaledSteps {
 public:
  RescaledSteps(const Epilogue& steps, const NodeFactors& factors) {
    size_t tail = steps.size() - (factors.keeps_final_clip ? 1 : 0);
    while (tail > 0 && steps[tail - 1].kind != StepKind::kAdd && PassesScale({steps[tail - 1]})) {
      --tail;
    }
    for (const EpilogueStep& step : std::span(steps).first(tail)) {
      if (step.kind == StepKind::kAdd) ChangeTo(factors.addend);
      if (!PassesScale({step})) ChangeTo({});
      steps_.push_back(step);
    }
    ChangeTo(factors.out);
    steps_.insert(steps_.end(), steps.begin() + static_cast<ptrdiff_t>(tail), steps.end());
  }

  const Epilogue& steps() const { return steps_; }
  /// What the value before the first step is to be divided by.
  std::span<const float> first_units() const { return first_; }

 private:
  void ChangeTo(std::span<const float> units) {
    if (!current_) first_ = units;
    if (current_ && !std::ranges::equal(*current_, units)) {
      std::vector<float>& factors = steps_.emplace_back(EpilogueStep{StepKind::kScale}).factors;
      for (int64_t c = 0; c < std::max(std::ssize(*current_), std::ssize(units)); ++c) {
        factors.push_back(FactorAt(*current_, c) / FactorAt(units, c));
      }
    }
    current_ = units;
  }

  Epilogue steps_;
  std::span<const float> first_;
  std::optional<std::span<const float>> current_;
};

/// Makes it the epilogue of a batch norm, which brings its data back to real units.
void ScaleSwish(const Node& node, const NodeFactors& factors, const Registry& registry,
                NodeSpec& spec) {
  std::vector<float> gamma(factors.in.begin(), factors.in.end());
  if (gamma.empty()) gamma.assign(factors.out.size(), 1);
  NodeSpec norm = ScaleChannels(registry, spec.name, spec.inputs[0], gamma);
  norm.attributes[EpilogueForm::kKey] =
      FormatEpilogue(RescaledSteps({*ActivationStep(node)}, factors).steps());
  norm.origins = node.origins();
  norm.output_names = {node.output_name(0)};
  spec = std::move(norm);
}

}  // namespace

bool TakesScaleSteps(const Node& node) {
  const std::optional<ChannelAxes> axes = AbsorbsFactors(node);
  return axes && axes->out == 1 && (IsSwish(node) || EpilogueOf(node).takes_slope);
}

std::optional<ChannelAxes> AbsorbsFactors(const Node& node) {
  if (IsSwish(node)) return ChannelAxes();
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    const bool is_parameter = node.slots()[slot].kind != SlotKind::kData;
    if (is_parameter && ConstantOf(node.inputs()[slot]) == nullptr) return std::nullopt;
  }
  if (const std::optional<LinearForm> form = LinearFormOf(node); form && form->data == 0) {
    return ChannelAxes{form->in_axis, form->out_axis};
  }
  if (!node.Is("BatchNorm")) return std::nullopt;
  const int64_t axis = node.params<BatchNormParams>().axis;
  return ChannelAxes{axis, axis};
}

void AbsorbFactors(const Node& node, const NodeFactors& factors, const Registry& registry,
                   NodeSpec& spec) {
  if (IsSwish(node)) return ScaleSwish(node, factors, registry, spec);
  const RescaledSteps rescaled(EpilogueOf(node).steps, factors);
  if (HasStep(rescaled.steps(), StepKind::kScale)) {
    spec.attributes[EpilogueForm::kKey] = FormatEpilogue(rescaled.steps());
  }
  if (const std::optional<LinearForm> form = LinearFormOf(node))
    return ScaleLayer(*form, factors.in, rescaled.first_units(), spec);
  ScaleBatchNorm(node, factors.in, rescaled.first_units(), spec);
}

}  // namespace octavo
