// LSTM and GRU with int8 weights. They round each step's input and state at its own extremes.

#include "operator/quantization/linear/quantized_recurrent.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "kernels/tokens/row_operation.h"
#include "operator/onnx/recurrent_parts.h"
#include "operator/quantization/encodings.h"

namespace octavo {
namespace {

/// Rounding a shorter state takes longer than its float product.
constexpr int64_t kSmallestHiddenSize = 16;

bool IsGateWeight(const std::string& slot) { return slot == "W" || slot == "R"; }

void InferRecurrentTypes(InferContext& context) {
  for (const Slot& slot : context.node().slots()) {
    const DType other = slot.name == "sequence_lens" ? DType::kInt32 : DType::kFloat32;
    context.ExpectType(slot.name, IsGateWeight(slot.name) ? DType::kInt8 : other);
  }
}

void InferRecurrentRanges(InferContext& context) {
  for (const std::string slot : {"W", "R"}) {
    const Shape shape = context.shape(slot);
    OCTAVO_REQUIRE(shape[2] <= kernels::kMostTokenChannels, "a step may have at most ",
                   kernels::kMostTokenChannels, " channels, but ", slot, " has the shape ", shape);
    for (const char* end : {"min_", "max_"}) context.ExpectShape(end + slot, {shape[0] * shape[1]});
  }
}

QuantizeRule RecurrentRule(const RuleContext& context, const std::string& target) {
  const Node& node = context.node();
  if (context.params<RecurrentParams>().hidden_size < kSmallestHiddenSize) {
    return QuantizeRule::StayFloat("its state is too short to gain from INT8");
  }
  if (context.Has("B") && context.constant("B") == nullptr) {
    return QuantizeRule::StayFloat("its input 'B' is not a constant");
  }
  QuantizeRule rule = {.target = target,
                       .attributes = node.attributes(),
                       .pairing = {context.params<RecurrentParams>().hidden_size},
                       .compute_bound = true,
                       .keeps_floats = true};
  for (const Slot& slot : node.slots()) {
    rule.roles.push_back(IsGateWeight(slot.name) ? InputRole::kWeight : InputRole::kUnchanged);
    const Tensor* weights = IsGateWeight(slot.name) ? ConstantOf(node.input(slot.name)) : nullptr;
    if (weights != nullptr && (weights->rank() != 3 || weights->size() == 0 ||
                               weights->shape()[2] > kernels::kMostTokenChannels)) {
      return QuantizeRule::StayFloat(Cat("its weights have the shape ", weights->shape()));
    }
  }
  return rule;
}

}  // namespace

bool IsQuantizedRecurrent(const Node& node) {
  return node.Is("quantized_LSTM") || node.Is("quantized_GRU");
}

std::vector<Value> WithDecodedWeights(const Node& node, std::vector<Value> inputs,
                                      const Registry& registry) {
  for (const std::string slot : {"W", "R"}) {
    Value& weights = inputs[node.SlotIndex(slot)];
    const std::vector<float> scales = WithContext(Describe(node), [&] {
      return RecurrentScales(ConstantOf(node.input("min_" + slot)),
                             ConstantOf(node.input("max_" + slot)));
    });
    const int64_t directions = node.params<RecurrentParams>().directions();
    const std::string name = Cat(node.name(), '_', slot);
    const Tensor column({directions, std::ssize(scales) / directions, 1}, scales);
    weights =
        registry.Apply("broadcast_mul", name + "_real",
                       {registry.Apply("Cast", name + "_cast", {weights}, {{"dtype", "float32"}}),
                        MakeConstant(name + "_scales", column)});
  }
  NodeSpec spec = node.spec();
  spec.op = &registry.Get(node.op()->reference_op);
  inputs.resize(node.SlotIndex("min_W"));
  spec.inputs = std::move(inputs);
  return OutputsOf(MakeNode(std::move(spec)));
}

void RegisterQuantizedRecurrent(Registry& registry) {
  for (const std::string cell : {"LSTM", "GRU"}) {
    Operator op = registry.Get("onnx_" + cell);
    op.reference_op = op.name;
    op.name = "quantized_" + cell;
    op.doc = op.reference_op +
             " with int8 weights, which rounds each step's float32 data and state to uint8 at "
             "their own extremes.\n\n"
             "W and R have a range for each row. The gates and the states are float32.";
    op.inputs = WithRangeSlots(op.inputs, {"W", "R"});
    op.has_input = [has_input = op.has_input](const Node& node, const std::string& slot) {
      return slot.starts_with("min_") || slot.starts_with("max_") || has_input(node, slot);
    };
    op.infer_type = InferRecurrentTypes;
    op.infer = [infer = op.infer](InferContext& context) {
      infer(context);
      InferRecurrentRanges(context);
    };
    registry.SetQuantizeRule(op.reference_op, [target = op.name](const RuleContext& context) {
      return RecurrentRule(context, target);
    });
    registry.Add(std::move(op));
  }
}

}  // namespace octavo
