#include "passes/channel_factors.h"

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

}  // namespace

std::optional<ChannelAxes> AbsorbsFactors(const Node& node) {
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

void AbsorbFactors(const Node& node, std::span<const float> in, std::span<const float> out,
                   NodeSpec& spec) {
  if (const std::optional<LinearForm> form = LinearFormOf(node))
    return ScaleLayer(*form, in, out, spec);
  ScaleBatchNorm(node, in, out, spec);
}

}  // namespace octavo
