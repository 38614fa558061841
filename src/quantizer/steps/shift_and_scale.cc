#include "quantizer/steps/shift_and_scale.h"

#include <algorithm>
#include <numeric>

#include "calibration/running.h"
#include "core/shape.h"
#include "graph/infer.h"
#include "graph/passes.h"
#include "graph/rewrite.h"
#include "quantizer/steps/channel_balance.h"
#include "quantizer/steps/token_rows.h"

namespace octavo {
namespace {

constexpr int64_t kBalancedRows = 1024;
/// Values are balanced in sweeps whose rows have about this many channels together.
constexpr int64_t kSweepChannels = 1 << 16;

/// A value of the planned graph, and the token layers that read it.
struct SharedInput {
  Value value;
  /// The same in the INT8 graph.
  Value live;
  WeightPairing pairing;
  std::vector<NodePtr> layers;
  std::vector<Tensor> weights;
  std::optional<ChannelBalance> balance;

  int64_t width() const { return weights[0].shape()[1]; }
};

std::vector<SharedInput> FindSharedInputs(const Int8Model& model, const ShapeMap& shapes) {
  const std::map<std::string, NodePtr> quantized = QuantizedNodes(model);
  const GraphFacts facts = Infer(*model.plan.graph, WithShapes(shapes));
  std::vector<SharedInput> inputs;
  std::map<Value, size_t> places;
  for (const LayerPlan& layer : model.plan.layers) {
    const auto node = quantized.find(layer.node->name());
    if (!RoundsTokens(layer) || node == quantized.end()) continue;
    const LinearForm form = *Int8FormOf(layer);
    const Value& data = layer.node->inputs()[form.data];
    const Tensor weights = FiltersOf(*layer.node, form);
    if (!facts[data].shape || facts[data].shape->back() != weights.shape()[1]) continue;
    const auto [place, is_new] = places.try_emplace(data, inputs.size());
    if (is_new) inputs.push_back({data, node->second->inputs()[form.data], layer.rule.pairing});
    inputs[place->second].layers.push_back(layer.node);
    inputs[place->second].weights.push_back(weights);
  }
  return inputs;
}

void BalanceInputs(const Executor& executor, const PaddingFilter& padding,
                   std::span<const Sample> samples, std::span<SharedInput> inputs) {
  std::map<Value, size_t> places;
  for (size_t i = 0; i < inputs.size(); ++i) places[inputs[i].live] = i;
  std::vector rows(inputs.size(), std::vector<std::vector<float>>(samples.size()));
  ForEachAlone(samples.size(), [&](size_t sample) {
    executor.Run(samples[sample].inputs, [&](const LiveValue& live) {
      const auto place = places.find(live.value);
      if (place == places.end()) return;
      rows[place->second][sample] =
          PickTokenRows(live, padding, samples, sample, inputs[place->second].width(),
                        CeilDiv(kBalancedRows, std::ssize(samples)));
    });
  });
  ForEachAlone(inputs.size(), [&](size_t i) {
    std::array<std::vector<float>, 2> halves;
    for (size_t sample = 0; sample < samples.size(); ++sample) {
      std::vector<float>& half = halves[2 * sample / samples.size()];
      half.insert(half.end(), rows[i][sample].begin(), rows[i][sample].end());
    }
    inputs[i].balance = BalanceChannels(halves[0], halves[1], inputs[i].weights, inputs[i].pairing);
  });
}

Value BalancedData(const SharedInput& input, const Value& data, const Registry& registry,
                   Recipe& recipe) {
  const ChannelBalance& balance = *input.balance;
  std::vector<float> gains;
  std::vector<float> offsets;
  for (int64_t c = 0; c < input.width(); ++c) {
    gains.push_back(1 / balance.scales[c]);
    offsets.push_back(-balance.shifts[c] / balance.scales[c]);
  }
  const auto apply = [&](const char* op, const char* suffix, const Value& x,
                         const std::vector<float>& entries) {
    const std::string name = NameOf(input.value) + suffix;
    recipe.kept_float[name] = "it balances the channels of an INT8 layer";
    return registry.Apply(op, name,
                          {x, MakeConstant(name + "_by", Tensor({input.width()}, entries))});
  };
  const Value scaled = apply("broadcast_mul", "_scaled", data, gains);
  return std::ranges::count(offsets, 0.0F) == input.width()
             ? scaled
             : apply("broadcast_add", "_shifted", scaled, offsets);
}

Value BalancedLayer(const Node& layer, const Value& data, const ChannelBalance& balance,
                    const Rewriter& rewriter) {
  const LinearForm form = *LinearFormOf(layer);
  const Tensor weights = FiltersOf(layer, form);
  Tensor bias = form.bias < 0 ? Tensor(DType::kFloat32, {form.outputs})
                              : ConstantOf(layer.inputs()[form.bias])->Clone();
  const float* row = weights.values<float>().data();
  for (float& entry : bias.values<float>()) {
    entry = static_cast<float>(
        std::inner_product(balance.shifts.begin(), balance.shifts.end(), row, double{entry}));
    row += balance.shifts.size();
  }
  NodeSpec spec = rewriter.MappedSpec(layer);
  spec.inputs[form.data] = data;
  spec.inputs[form.weight] =
      MakeConstant(NameOf(layer.inputs()[form.weight]),
                   form.view.FromFilters(ScaleColumns(weights, balance.scales)));
  SetBias(layer, bias, spec);
  return {MakeNode(std::move(spec))};
}

}  // namespace

std::optional<Recipe> ShiftAndScale(const Quantizer& quantizer, Recipe recipe,
                                    std::span<const Sample> samples) {
  const Int8Model model = quantizer.Build(recipe);
  std::vector<SharedInput> inputs = FindSharedInputs(model, quantizer.plan_options.input_shapes);
  if (inputs.empty()) return std::nullopt;
  samples = SamplesForTokens(model, samples);
  PaddingFilter padding(model.graph);
  padding.Learn(samples);
  const Executor executor(model.graph, SampleOptions(/*observable=*/true));
  for (auto first = inputs.begin(), last = first; first != inputs.end(); first = last) {
    for (int64_t channels = 0; last != inputs.end() && channels < kSweepChannels; ++last)
      channels += last->width();
    BalanceInputs(executor, padding, samples, {first, last});
  }

  std::map<NodePtr, const SharedInput*> readers;
  for (const SharedInput& input : inputs) {
    for (const NodePtr& layer : input.balance ? input.layers : std::vector<NodePtr>())
      readers[layer] = &input;
  }
  if (readers.empty()) return std::nullopt;
  std::map<const SharedInput*, Value> balanced;
  const auto replace = [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    const auto reader = readers.find(node);
    if (reader == readers.end()) return {};
    const SharedInput& input = *reader->second;
    Value& data = balanced[&input];
    if (data.node == nullptr)
      data = BalancedData(input, rewriter.Map(input.value), *quantizer.registry, recipe);
    return {BalancedLayer(*node, data, *input.balance, rewriter)};
  };
  recipe.graph = std::make_shared<Graph>(
      Verified("shift and scale", *model.plan.graph, Rewrite(*model.plan.graph, replace)));
  return recipe;
}

}  // namespace octavo
