#include "graph/quantize_graph_pass.h"

#include <algorithm>

#include "core/check.h"
#include "graph/attributes.h"
#include "graph/passes.h"
#include "graph/properties.h"
#include "graph/rewrite.h"
#include "graph/round_weights.h"

namespace octavo {
namespace {

QuantizedValue OutputsAsValue(const NodePtr& node) { return {{node, 0}, {node, 1}, {node, 2}}; }

bool ReadsRange(const Node& node) {
  return std::ranges::any_of(node.slots(),
                             [](const Slot& slot) { return slot.kind == SlotKind::kRange; });
}

QuantizedValue WeightConstants(const std::string& name, const QuantizedWeights& weights) {
  const Shape shape = {std::ssize(weights.limits)};
  std::vector<float> lows = weights.limits;
  for (float& low : lows) low = -low;
  return {MakeConstant(name + "_quantize", weights.codes),
          MakeConstant(name + "_quantize_min", Tensor(shape, lows)),
          MakeConstant(name + "_quantize_max", Tensor(shape, weights.limits))};
}

/// One run of the pass. The Rewriter holds each old value's float form, and this its 8-bit form.
class QuantizePass {
 public:
  QuantizePass(const QuantizePlan& plan, const QuantizeChoices& choices, const Registry& registry,
               const BoundaryOperators& boundary)
      : plan_(plan),
        choices_(choices),
        registry_(registry),
        boundary_(boundary),
        codes_(plan.graph->num_values()) {}

  std::vector<Value> Replace(const NodePtr& node, const Rewriter& rewriter) {
    const LayerPlan& layer = plan_.LayerOf(*node);
    if (!layer.quantized()) return {};
    NodeSpec spec = rewriter.MappedSpec(*node);
    spec.name = "quantized_" + node->name();
    std::vector<Value> ranges;
    for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
      const InputRole role = layer.rule.roles[slot];
      if (role == InputRole::kUnchanged) continue;
      const Value& input = node->inputs()[slot];
      const QuantizedValue codes =
          role == InputRole::kWeight ? Weights(layer, input) : Activation(input, rewriter);
      spec.inputs[slot] = codes.data;
      ranges.insert(ranges.end(), {codes.min, codes.max});
    }

    if (layer.rule.target.empty()) {
      std::vector<Value> floats;
      for (const Value& moved : OutputsOf(MakeNode(std::move(spec)))) {
        floats.push_back(Dequantize({node, moved.index}, {moved, ranges.at(0), ranges.at(1)}));
      }
      return floats;
    }
    spec.op = &registry_.Get(layer.rule.target);
    spec.attributes = layer.rule.attributes;
    for (const auto& attribute : node->attributes()) {
      if (IsAnnotation(attribute.first)) spec.attributes.insert(attribute);
    }
    if (layer.writes_float) {
      if (!layer.rule.keeps_floats) spec.attributes["out_type"] = "float32";
    } else if (layer.rule.output_range == OutputRange::kCalibrated) {
      for (auto& [key, text] : OutputAttributes({node})) spec.attributes[key] = std::move(text);
    }
    if (const auto bias = choices_.biases.find(node->name()); bias != choices_.biases.end()) {
      SetBias(*node, bias->second, spec);
    }
    spec.inputs.insert(spec.inputs.end(), ranges.begin(), ranges.end());
    const NodePtr quantized = MakeNode(std::move(spec));
    if (layer.writes_float) return OutputsOf(quantized);
    return {Dequantize({node}, OutputsAsValue(quantized))};
  }

 private:
  Attributes OutputAttributes(const Value& old_value) const {
    const auto group = static_cast<size_t>(plan_.GroupOf(old_value));
    if (group < choices_.encodings.size() && choices_.encodings[group]) {
      return EncodingAttributes(*choices_.encodings[group]);
    }
    return {{"out_type", ToString(choices_.dtype)}};
  }

  QuantizedValue Activation(const Value& old_value, const Rewriter& rewriter) {
    std::optional<QuantizedValue>& codes = codes_[plan_.graph->IdOf(old_value)];
    if (!codes) {
      codes = OutputsAsValue(MakeNode({.op = boundary_.quantize,
                                       .name = NameOf(old_value) + "_quantize",
                                       .attributes = OutputAttributes(old_value),
                                       .inputs = {rewriter.Map(old_value)}}));
    }
    return *codes;
  }

  QuantizedValue Weights(const LayerPlan& layer, const Value& weights) {
    if (const auto chosen = choices_.weights.find(layer.node->name());
        chosen != choices_.weights.end()) {
      return WeightConstants(NameOf(weights), chosen->second);
    }
    const Tensor& floats = layer.rule.weight ? *layer.rule.weight : *ConstantOf(weights);
    const auto [entry, is_new] =
        shared_weights_.try_emplace({&floats, layer.rule.pairing.channels});
    if (is_new) {
      entry->second = WithContext(Describe(*layer.node), [&] {
        return WeightConstants(NameOf(weights), RoundWeights(layer.rule, floats));
      });
    }
    return entry->second;
  }

  /// The float form drops out of the graph if only quantized layers read the value.
  Value Dequantize(const Value& old_value, const QuantizedValue& codes) {
    codes_[plan_.graph->IdOf(old_value)] = codes;
    return {MakeNode({.op = boundary_.dequantize,
                      .name = NameOf(old_value) + "_dequantize",
                      .inputs = {codes.data, codes.min, codes.max}})};
  }

  const QuantizePlan& plan_;
  const QuantizeChoices& choices_;
  const Registry& registry_;
  BoundaryOperators boundary_;
  std::vector<std::optional<QuantizedValue>> codes_;
  std::map<std::pair<const Tensor*, int64_t>, QuantizedValue> shared_weights_;
};

}  // namespace

Attributes EncodingAttributes(const Encoding& encoding) {
  Attributes attributes = {{"out_type", ToString(encoding.dtype)},
                           {"min_calib_range", FormatAttribute(encoding.range.min)},
                           {"max_calib_range", FormatAttribute(encoding.range.max)}};
  if (encoding.explicit_params) {
    attributes["scale"] = FormatAttribute(encoding.explicit_params->scale);
    attributes["zero_point"] = FormatAttribute(encoding.explicit_params->zero_point);
  }
  return attributes;
}

void SetBias(const Node& layer, const Tensor& bias, NodeSpec& spec) {
  const std::optional<LinearForm> form = LinearFormOf(layer);
  OCTAVO_REQUIRE(form && !form->with_bias.empty(), Describe(layer), " takes no bias");
  if (form->bias >= 0) {
    spec.inputs[form->bias] = MakeConstant(NameOf(layer.inputs()[form->bias]), bias);
    return;
  }
  for (const auto& [key, text] : form->with_bias) spec.attributes[key] = text;
  spec.inputs.insert(spec.inputs.begin() + form->weight + 1,
                     MakeConstant(layer.name() + "_bias", bias));
}

Graph QuantizeGraph(const QuantizePlan& plan, const QuantizeChoices& choices,
                    const Registry& registry, const BoundaryOperators& boundary) {
  QuantizePass pass(plan, choices, registry, boundary);
  const auto replace = [&](const NodePtr& node, const Rewriter& rewriter) {
    return pass.Replace(node, rewriter);
  };
  return Verified("quantize", *plan.graph, Rewrite(*plan.graph, replace));
}

bool WritesRange(const Node& node) {
  return node.num_outputs() == 3 && node.op()->outputs(node) == RangedOutputs();
}

std::optional<QuantizedValue> FindRange(const Value& data) {
  const Value* source = &data;
  while (MovesCodes(*source->node)) source = &source->node->inputs().front();
  if (source->index != 0 || !WritesRange(*source->node)) return std::nullopt;
  return QuantizedValue{data, {source->node, 1}, {source->node, 2}};
}

bool IsQuantized(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const NodePtr& node) { return WritesRange(*node) || ReadsRange(*node); });
}

}  // namespace octavo
