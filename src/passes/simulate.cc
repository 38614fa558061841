#include "passes/simulate.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/check.h"
#include "core/dtype.h"
#include "core/range.h"
#include "graph/attributes.h"
#include "graph/infer.h"
#include "graph/passes.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"
#include "graph/rewrite.h"
#include "operator/nn/activation.h"
#include "operator/quantization/linear/quantized_recurrent.h"
#include "operator/quantization/rules.h"
#include "passes/tokens/token_rounding.h"

namespace octavo {
namespace {

std::string ParameterOr(const Node& node, const std::string& key, const std::string& fallback) {
  // An operator without parameters ignores whatever attributes a file gives it.
  const auto found = node.attributes().find(key);
  return found == node.attributes().end() || !node.op()->parameters.parse ? fallback
                                                                          : found->second;
}

/// Whether a node's output has the range of its input.
bool Inherits(const Node& node) {
  const bool may_inherit = node.Is("quantized_pooling") || node.Is("quantized_flatten") ||
                           node.Is("quantized_pad") || ParameterOr(node, "act_type", "") == "relu";
  return may_inherit && ParameterOr(node, "out_type", "auto") == "auto";
}

/// The name of the layer's result, then of each step's: those of the origins, where they are known.
std::vector<std::string> StageNames(const Node& node, const Epilogue& steps) {
  std::vector<std::string> names;
  for (size_t i = 0; i <= steps.size(); ++i)
    names.push_back(Cat(node.name(), "_step", i, "_output"));
  std::vector<std::string> known;
  for (const Origin& origin : node.origins()) {
    if (!origin.output.empty()) known.push_back(origin.output);
  }
  if (known.size() <= CountOriginalSteps(steps)) return names;
  // The last name is the output's, even if a scale follows its step.
  names.back() = known.back();
  known.pop_back();
  for (size_t i = steps.size(); i-- > 0;) {
    if (steps[i].kind == StepKind::kScale) continue;
    names[i] = known.back();
    known.pop_back();
  }
  return names;
}

Value Renamed(const Value& value, const std::string& name, const Node& annotated) {
  NodeSpec spec = value.node->spec();
  spec.output_names = {name};
  spec.origins.clear();
  for (const auto& attribute : annotated.attributes()) {
    if (IsAnnotation(attribute.first)) spec.attributes.insert(attribute);
  }
  return {MakeNode(std::move(spec))};
}

class Simulator {
 public:
  Simulator(const Graph& graph, const Registry& registry)
      : registry_(registry), facts_(Infer(graph)), codes_(graph.num_values()), graph_(graph) {}

  std::vector<Value> Replace(const NodePtr& node, const Rewriter& rewriter) {
    if (node->op() == nullptr) return {};
    if (node->Is("dequantize")) return {Real(*node, 0, rewriter)};
    if (node->Is("quantize") || node->Is("requantize")) {
      return Round(node, Real(*node, 0, rewriter), rewriter);
    }
    if (node->Is("quantize_v2")) return Round(node, Unrounded(node, rewriter), rewriter);
    if (IsQuantizedRecurrent(*node))
      return WithDecodedWeights(*node, rewriter.MappedSpec(*node).inputs, registry_);
    if (!node->op()->reference_op.empty()) return Round(node, Reference(*node, rewriter), rewriter);
    return Move(node, rewriter);
  }

 private:
  /// The range edges of each quantized value, which are of the old graph.
  std::optional<QuantizedValue>& CodesOf(const Value& value) { return codes_[graph_.IdOf(value)]; }

  std::optional<Encoding> EncodingOf(const QuantizedValue& codes) const {
    const std::optional<Tensor>& min = facts_[codes.min].constant;
    const std::optional<Tensor>& max = facts_[codes.max].constant;
    if (!min || !max || min->size() != 1) return std::nullopt;
    return Encoding{*facts_[codes.data].dtype,
                    {min->values<float>()[0], max->values<float>()[0]},
                    facts_[codes.data].explicit_params};
  }

  Value FakeQuantize(const std::string& name, const Value& real, DType dtype, const Tensor& scales,
                     const Tensor& zero_points, std::optional<int64_t> axis) const {
    return registry_.Apply("fake_quantize", name + "_fake_quantize",
                           {real, MakeConstant(name + "_scale", scales),
                            MakeConstant(name + "_zero_point", zero_points.As(dtype))},
                           {{"quant_min", FormatAttribute(LowestCode(dtype))},
                            {"quant_max", FormatAttribute(HighestCode(dtype))},
                            {"axis", FormatAttribute(axis)}});
  }

  Value FakeQuantize(const std::string& name, const Value& real, const Encoding& encoding) const {
    const QuantParams params = encoding.params();
    return FakeQuantize(name, real, encoding.dtype, Tensor({}, std::vector{params.scale}),
                        Tensor({}, std::vector{params.zero_point}), std::nullopt);
  }

  /// Codes that no quantized node wrote, in operators that any runtime has.
  Value Decode(const std::string& name, const Value& codes, const Encoding& encoding) const {
    const QuantParams params = encoding.params();
    Value real = registry_.Apply("Cast", name + "_cast", {codes}, {{"dtype", "float32"}});
    if (params.zero_point != 0) {
      real = registry_.Apply("_minus_scalar", name + "_center", {real},
                             {{"scalar", FormatAttribute(params.zero_point)}});
    }
    return registry_.Apply("_mul_scalar", name + "_decode", {real},
                           {{"scalar", FormatAttribute(params.scale)}});
  }

  /// The input of quantize_v2, which passes 8-bit data through.
  Value Unrounded(const NodePtr& node, const Rewriter& rewriter) {
    const Value& input = node->inputs()[0];
    if (const std::string offset = ParameterOr(*node, "offset", "0");
        offset != "0" && IsFloat(*facts_[input].dtype)) {
      return registry_.Apply("_plus_scalar", node->name() + "_offset", {rewriter.Map(input)},
                             {{"scalar", offset}});
    }
    if (!Is8Bit(*facts_[input].dtype) || CodesOf(input)) return rewriter.Map(input);
    return Decode(node->name(), rewriter.Map(input),
                  *EncodingOf({{node, 0}, {node, 1}, {node, 2}}));
  }

  Value RealTokens(const Node& layer, const Value& data) const {
    const RoundedTokens tokens =
        RoundTokens(registry_, layer.name(), TokenRowsOf(registry_, layer, data));
    const Value steps = registry_.Apply("broadcast_sub", layer.name() + "_centred",
                                        {tokens.codes, tokens.zero_point});
    return registry_.Apply("broadcast_mul", layer.name() + "_rounded", {steps, tokens.scale});
  }

  /// Any input of a quantized node, as real numbers.
  Value Real(const Node& node, int slot, const Rewriter& rewriter) {
    const Value& input = node.inputs()[slot];
    if (node.Is("quantized_token_fully_connected") && slot == 0)
      return RealTokens(node, rewriter.Map(input));
    const int min = RangeSlotOf(node, slot);
    if (facts_[input].dtype == DType::kFloat32 || CodesOf(input) || min < 0)
      return rewriter.Map(input);
    const QuantizedValue codes{input, node.inputs()[min], node.inputs()[min + 1]};
    const std::optional<LinearForm> form =
        node.Is("quantized_take") ? LinearForm{.weight = 0} : LinearFormOf(node);
    if (form && slot == form->weight && ConstantOf(input) && facts_[codes.min].constant &&
        facts_[codes.max].constant) {
      return Weights(node, *form, codes);
    }
    if (const std::optional<Encoding> encoding = EncodingOf(codes)) {
      const Value real = Decode(NameOf(input), rewriter.Map(input), *encoding);
      return Is8Bit(encoding->dtype) ? FakeQuantize(NameOf(input), real, *encoding) : real;
    }
    return registry_.Apply("dequantize", NameOf(input) + "_dequantize",
                           {rewriter.Map(input), rewriter.Map(codes.min), rewriter.Map(codes.max)});
  }

  Value Weights(const Node& layer, const LinearForm& form, const QuantizedValue& codes) {
    // As the reference operator stores them.
    const WeightView view{.groups = form.view.groups, .inputs_first = form.transposed};
    const int64_t groups = view.inputs_first ? view.groups : 0;
    Value& shared = weights_[{codes.data, codes.max, groups}];
    if (shared.node) return shared;

    QuantizedWeights weights{*ConstantOf(codes.data)};
    const std::span lows = facts_[codes.min].constant->values<float>();
    const std::span highs = facts_[codes.max].constant->values<float>();
    const int64_t channels = weights.codes.rank() >= 2 ? weights.codes.shape()[0] : 0;
    OCTAVO_REQUIRE(channels > 0 && (lows.size() == 1 || std::ssize(lows) == channels),
                   Describe(layer), ": weights of shape ", weights.codes.shape(),
                   " do not fit their ranges");
    std::vector<float> scales;
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t entry = lows.size() > 1 ? c : 0;
      weights.limits.push_back(std::max(-lows[entry], highs[entry]));
      scales.push_back(WeightScale(weights.limits.back()));
    }
    const std::string& name = NameOf(codes.data);
    const Tensor real = DequantizeWeights(weights);
    shared = MakeConstant(name + "_real", view.FromFilters(real));
    // In a grouped Deconvolution's weights, the output channels lie along no one axis.
    if (groups > 1 && (groups != channels || real.shape()[1] != 1)) return shared;
    return shared = FakeQuantize(name, shared, DType::kInt8, Tensor({channels}, scales),
                                 Tensor(DType::kInt8, {channels}), groups == 1 ? 1 : 0);
  }

  Value Reference(const Node& node, const Rewriter& rewriter) {
    const Operator& reference =
        registry_.Get(ParameterOr(node, "function", node.op()->reference_op));
    NodeSpec spec{.op = &reference,
                  .name = node.name(),
                  .attributes = DeclaredAttributes(reference, node.attributes())};
    spec.attributes.erase(EpilogueForm::kKey);
    const EpilogueForm epilogue = EpilogueOf(node);
    const Epilogue& steps = epilogue.steps;
    std::map<int, Value> operands;
    for (int slot = 0; slot < std::ssize(node.slots()); ++slot) {
      if (node.slots()[slot].kind == SlotKind::kRange) continue;
      const bool is_operand = slot == epilogue.addend || slot == epilogue.slope;
      (is_operand ? operands[slot] : spec.inputs.emplace_back()) = Real(node, slot, rewriter);
    }

    std::vector<std::string> names = StageNames(node, steps);
    names.back() = node.output_name(0) + (Is8Bit(facts_.Of(node).output_dtype()) ? "_real" : "");
    spec.output_names = {names[0]};
    Value value{MakeNode(std::move(spec))};
    for (size_t i = 0; i < steps.size(); ++i) {
      const std::string name = Cat(node.name(), "_step", i + 1);
      const Value& operand =
          operands[steps[i].kind == StepKind::kAdd ? epilogue.addend : epilogue.slope];
      value =
          Renamed(ApplyStepAsNode(registry_, steps[i], name, value, operand), names[i + 1], node);
    }
    return value;
  }

  /// A value for each output of a quantized node, given its result before rounding.
  std::vector<Value> Round(const NodePtr& node, const Value& real, const Rewriter& rewriter) {
    std::vector<Value> outputs = OutputsOf(node);
    if (outputs.size() == 1) return {real};
    const QuantizedValue codes{outputs[0], outputs[1], outputs[2]};
    CodesOf(codes.data) = codes;
    for (Value& end : std::span(outputs).subspan(1)) {
      if (const auto& constant = facts_[end].constant) end = MakeConstant(NameOf(end), *constant);
    }
    const DType dtype = *facts_[codes.data].dtype;
    const std::string& name = NameOf(codes.data);
    outputs[0] = real;
    if (!Is8Bit(dtype)) return outputs;
    if (const std::optional<Encoding> encoding = EncodingOf(codes)) {
      outputs[0] = Renamed(FakeQuantize(name, real, *encoding), name, *node);
      return outputs;
    }

    std::vector<Value> inputs = {real};
    const bool has_range = node->Is("quantize") || Inherits(*node);
    if (has_range)
      inputs.insert(inputs.end(),
                    {rewriter.Map(node->inputs()[1]), rewriter.Map(node->inputs()[2])});
    outputs = OutputsOf(registry_
                            .Apply(has_range ? "quantize" : "quantize_v2", name + "_round",
                                   std::move(inputs), {{"out_type", ToString(dtype)}})
                            .node);
    outputs[0] = Renamed(registry_.Apply("dequantize", name + "_restore", outputs), name, *node);
    return outputs;
  }

  /// An ordinary operator that moved codes now moves their real values.
  std::vector<Value> Move(const NodePtr& node, const Rewriter& rewriter) {
    if (node->inputs().empty() || !CodesOf(node->inputs()[0])) return {};
    OCTAVO_REQUIRE(MovesCodes(*node), Describe(*node),
                   " reads codes as plain integers, which a simulated model does not have");
    QuantizedValue codes = *CodesOf(node->inputs()[0]);
    const std::optional<Encoding> encoding = EncodingOf(codes);
    NodeSpec spec = rewriter.MappedSpec(*node);
    if (encoding) {
      for (std::string& name : spec.output_names) name += "_real";
    }
    std::vector<Value> outputs = OutputsOf(MakeNode(std::move(spec)));
    for (Value& output : outputs) {
      codes.data = {node, output.index};
      CodesOf(codes.data) = codes;
      const std::string& name = NameOf(codes.data);
      if (encoding) output = Renamed(FakeQuantize(name, output, *encoding), name, *node);
    }
    return outputs;
  }

  const Registry& registry_;
  GraphFacts facts_;
  std::vector<std::optional<QuantizedValue>> codes_;
  const Graph& graph_;
  std::map<std::tuple<Value, Value, int64_t>, Value> weights_;
};

}  // namespace

Graph Simulate(const Graph& quantized, const Registry& registry) {
  Simulator simulator(quantized, registry);
  return MakeNamesUnique(Rewrite(quantized, [&](const NodePtr& node, const Rewriter& rewriter) {
    return simulator.Replace(node, rewriter);
  }));
}

}  // namespace octavo
