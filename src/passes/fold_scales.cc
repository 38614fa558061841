#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/check.h"
#include "core/shape.h"
#include "graph/attributes.h"
#include "passes/linear_map.h"

namespace octavo {
namespace {

/// A layer with constant weights.
struct Layer {
  NodePtr node;
  LinearForm form;
  /// Of the output.
  int channel_axis = 1;

  const Value& weight_input() const { return node->inputs()[form.weight]; }
  const Tensor& weight() const { return *ConstantOf(weight_input()); }
  const Value* bias() const { return form.bias < 0 ? nullptr : &node->inputs()[form.bias]; }
  const std::string& SlotName(int slot) const { return node->slots()[slot].name; }
};

std::optional<Layer> LayerOf(Pass& pass, const NodePtr& node) {
  const std::optional<LinearForm> form = FloatLayerForm(*node);
  if (!form) return std::nullopt;
  Layer layer{node, *form, form->out_axis};
  if (layer.channel_axis < 0) layer.channel_axis += pass.RankOf({node}).value_or(0);
  // Inference names a parameter of the wrong shape, but only once the input has a rank.
  const Tensor* weight = FloatConstant(layer.weight_input());
  if (weight == nullptr || weight->rank() < 2 || weight->size() == 0) return std::nullopt;
  const Shape& shape = weight->shape();
  const int64_t groups = form->view.groups;
  const bool fits = form->view.inputs_first
                        ? shape[0] % groups == 0 && shape[1] == form->outputs / groups
                        : shape[0] == form->outputs;
  const Tensor* bias = layer.bias() != nullptr ? FloatConstant(*layer.bias()) : nullptr;
  const bool bias_fits = bias != nullptr && bias->shape() == Shape{form->outputs};
  return fits && (bias_fits || layer.bias() == nullptr) ? std::optional(layer) : std::nullopt;
}

/// The weights are (channels of one side, channels of the other within a group, taps...).
enum class WeightAxis : uint8_t { kFirst, kSecond };

Value ScaledWeight(const Layer& layer, WeightAxis axis, const LinearMap& map) {
  const Shape& shape = layer.weight().shape();
  const bool by_row = axis == WeightAxis::kFirst || map.is_uniform();
  const int64_t runs = by_row ? 1 : shape[1];
  const int64_t run = layer.weight().size() / shape[0] / runs;
  Tensor scaled = Tensor::Uninitialized(DType::kFloat32, shape);
  const float* from = layer.weight().values<float>().data();
  float* to = scaled.values<float>().data();
  for (int64_t row = 0; row < shape[0]; ++row) {
    const int64_t first_channel = by_row ? row : row / (shape[0] / layer.form.view.groups) * runs;
    for (int64_t i = 0; i < runs; ++i, from += run, to += run) {
      const auto scale = static_cast<float>(map[first_channel + i].scale);
#pragma omp simd
      for (int64_t k = 0; k < run; ++k) to[k] = from[k] * scale;
    }
  }
  return MakeConstant(NameOf(layer.weight_input()), std::move(scaled));
}

Value MappedBias(const Layer& layer, const LinearMap& map) {
  std::vector<float> bias(layer.form.outputs);
  for (int64_t c = 0; c < layer.form.outputs; ++c) {
    const double old = layer.bias() != nullptr ? ConstantOf(*layer.bias())->values<float>()[c] : 0;
    bias[c] = static_cast<float>(map[c].scale * old + map[c].shift);
  }
  return MakeConstant(
      layer.bias() != nullptr ? NameOf(*layer.bias()) : layer.node->name() + "_bias",
      Tensor({layer.form.outputs}, bias));
}

/// Nodes in a row that add up to one linear map, with nothing else reading in between.
struct Chain {
  std::vector<NodePtr> nodes;
  LinearMap map;
};

/// Lengthens a chain that ends in `end`, for as long as its map is acceptable.
void Extend(Pass& pass, Chain& chain, NodePtr end,
            const std::function<bool(const LinearMap&)>& accept) {
  while ((end = pass.graph().SoleConsumer({end}))) {
    const std::optional<LinearMap> next = LinearMapOf(pass, end);
    const std::optional<LinearMap> both = next ? chain.map.Then(*next) : std::nullopt;
    if (!both || !accept(*both)) return;
    chain.nodes.push_back(end);
    chain.map = *both;
  }
}

/// Whether a value is a model input, perhaps converted or transposed.
bool IsRawInput(Value value) {
  for (int step = 0; step < 2 && IsAnyOf(*value.node, {"Cast", "transpose"}); ++step) {
    value = Value(value.node->inputs()[0]);
  }
  return value.node->is_variable();
}

/// Whether the scales are alike enough that the data loses at most a bit of INT8 without them.
bool CanMoveScales(const LinearMap& map) {
  const auto [least, most] = std::ranges::minmax(
      map.channels, {}, [](const ChannelScaleShift& c) { return std::abs(c.scale); });
  constexpr double kSmallest = 1e-8;
  return std::abs(least.scale) > kSmallest && std::abs(most.scale) <= 2 * std::abs(least.scale);
}

/// x + shift / scale, to be followed by the scale.
Value ApplyOffset(const Registry& registry, const Chain& chain, const Value& x, int rank) {
  const LinearMap& map = chain.map;
  NodeSpec spec{.name = chain.nodes[0]->name(), .inputs = {x}};
  StandFor(spec, chain.nodes);
  NameInnerValue(spec, "offset");
  if (map.is_uniform()) {
    spec.op = &registry.Get("_plus_scalar");
    spec.attributes = {{"scalar", FormatAttribute(map[0].shift / map[0].scale)}};
  } else {
    std::vector<float> offsets;
    for (const auto& [scale, shift] : map.channels)
      offsets.push_back(static_cast<float>(shift / scale));
    Shape shape(rank, 1);
    shape[1] = std::ssize(offsets);
    spec.op = &registry.Get("broadcast_add");
    spec.inputs.push_back(MakeConstant(spec.name + "_offset", Tensor(shape, offsets)));
  }
  return {MakeNode(std::move(spec))};
}

/// A shift cannot follow the scale into the layer: the padding would have to change with it, and
/// 8 bits would be spent on an offset. At a model's input it stays behind as one float add.
bool MoveScalesIntoReader(Pass& pass, const Chain& chain) {
  const NodePtr reader = pass.graph().SoleConsumer({chain.nodes.back()});
  if (!reader || reader->inputs()[0].node != chain.nodes.back()) return false;
  const std::optional<Layer> layer = LayerOf(pass, reader);
  const LinearMap& map = chain.map;
  if (!layer || !CanMoveScales(map)) return false;
  if (map.has_shift() && (chain.nodes.size() == 1 || !IsRawInput(map.source))) return false;
  if (!map.is_uniform() &&
      !(layer->form.window && !layer->form.view.inputs_first &&
        map.FitsAxis(1, layer->weight().shape()[1] * layer->form.view.groups))) {
    return false;
  }
  pass.Replace(reader, [&pass, chain, layer = *layer](const Rewriter& rewriter) {
    Value data = rewriter.Map(chain.map.source);
    std::vector<NodePtr> nodes;
    if (chain.map.has_shift()) {
      data = ApplyOffset(pass.registry(), chain, data, layer.weight().rank());
    } else {
      nodes = chain.nodes;
    }
    nodes.push_back(layer.node);
    NodeSpec spec = Respecify(
        *layer.node, rewriter, {},
        {{layer.SlotName(layer.form.data), data},
         {layer.SlotName(layer.form.weight), ScaledWeight(layer, WeightAxis::kSecond, chain.map)}});
    StandFor(spec, nodes);
    return Value{MakeNode(std::move(spec))};
  });
  return true;
}

void UseBatchNorm(Pass& pass, const Chain& chain) {
  pass.Replace(chain.nodes.back(), [&pass, chain](const Rewriter& rewriter) {
    NodeSpec spec{.op = &pass.registry().Get("BatchNorm"),
                  .name = chain.nodes[0]->name(),
                  .attributes = {{"eps", "0"}, {"fix_gamma", "False"}},
                  .inputs = {rewriter.Map(chain.map.source)}};
    const auto add_parameter = [&](const char* slot, float (*entry)(const ChannelScaleShift&)) {
      std::vector<float> values;
      for (const ChannelScaleShift& channel : chain.map.channels) values.push_back(entry(channel));
      spec.inputs.push_back(
          MakeConstant(Cat(spec.name, '_', slot), Tensor({std::ssize(values)}, values)));
    };
    add_parameter("gamma", [](const auto& channel) { return static_cast<float>(channel.scale); });
    add_parameter("beta", [](const auto& channel) { return static_cast<float>(channel.shift); });
    add_parameter("moving_mean", [](const auto&) { return 0.0F; });
    add_parameter("moving_var", [](const auto&) { return 1.0F; });
    StandFor(spec, chain.nodes);
    return Value{MakeNode(std::move(spec))};
  });
}

}  // namespace

void FoldScalesBackward(Pass& pass) {
  for (const NodePtr& node : pass.graph().nodes()) {
    const std::optional<Layer> layer = LayerOf(pass, node);
    if (!layer || !EpilogueOf(*node).steps.empty()) continue;
    Chain chain{.nodes = {node}};
    Extend(pass, chain, node, [&](const LinearMap& map) {
      return map.FitsAxis(layer->channel_axis, layer->form.outputs);
    });
    if (chain.nodes.size() == 1) continue;
    pass.Replace(chain.nodes.back(), [chain, layer = *layer](const Rewriter& rewriter) {
      const WeightAxis axis =
          layer.form.view.inputs_first ? WeightAxis::kSecond : WeightAxis::kFirst;
      const LinearForm& form = layer.form;
      NodeSpec spec = rewriter.MappedSpec(*layer.node);
      for (const auto& [key, text] : form.with_bias) spec.attributes[key] = text;
      if (form.bias < 0) spec.inputs.emplace(spec.inputs.begin() + form.weight + 1);
      spec.inputs[form.weight] = ScaledWeight(layer, axis, chain.map);
      spec.inputs[form.weight + 1] = MappedBias(layer, chain.map);
      StandFor(spec, chain.nodes);
      return Value{MakeNode(std::move(spec))};
    });
  }
}

void FoldScalesForward(Pass& pass) {
  std::unordered_set<NodePtr> seen;
  for (const NodePtr& node : pass.graph().nodes()) {
    const std::optional<LinearMap> map =
        seen.contains(node) ? std::nullopt : LinearMapOf(pass, node);
    if (!map) continue;
    Chain chain{{node}, *map};
    Extend(pass, chain, node, [](const LinearMap&) { return true; });
    seen.insert(chain.nodes.begin(), chain.nodes.end());
    if (MoveScalesIntoReader(pass, chain)) continue;
    if (chain.nodes.size() > 1 && chain.map.axis == 1) UseBatchNorm(pass, chain);
  }
}

}  // namespace octavo
