#include "operator/quantization/linear/layer.h"

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "operator/nn/convolution.h"
#include "operator/quantization/linear/layer_scales.h"

namespace octavo {
namespace {

constexpr const char* kQuantizedBiasKey = "__quantized_bias__";

void ExpectWeightRange(InferContext& context, int64_t channels) {
  const int min = context.node().SlotIndex("min_weight");
  const std::optional<Shape>& given = context.input(context.input(min).shape ? min : min + 1).shape;
  const Shape shape = given && NumElements(*given) == 1 ? *given : Shape{channels};
  for (const int slot : {min, min + 1}) {
    context.ExpectType(slot, DType::kFloat32);
    context.ExpectShape(slot, shape);
  }
}

}  // namespace

std::vector<Slot> QuantizedLayerSlots(std::vector<Slot> float_slots) {
  std::vector<std::string> quantized = {"data", "weight"};
  if (std::ranges::count(float_slots, "addend", &Slot::name) > 0) quantized.emplace_back("addend");
  return WithRangeSlots(std::move(float_slots), quantized);
}

std::vector<Slot> QuantizedLayerSlotsWithBiasRange(std::vector<Slot> float_slots) {
  std::vector<Slot> slots = WithRangeSlots(QuantizedLayerSlots(std::move(float_slots)), {"bias"});
  for (Slot& slot : std::span(slots).last(2)) slot.enabled_by = kQuantizedBiasKey;
  return slots;
}

bool QuantizedLayerHasInput(const Node& node, bool no_bias, const Epilogue& epilogue,
                            const std::string& slot) {
  if (slot.ends_with("_bias")) return !no_bias && node.attributes().contains(kQuantizedBiasKey);
  return LayerHasInput(no_bias, epilogue, slot.ends_with("_addend") ? "addend" : slot);
}

void InferLayerTypes(InferContext& context, const OutputParams& output, int64_t channels) {
  ExpectCodes(context);
  if (context.Has("addend")) ExpectCodes(context, "addend", "min_addend");
  context.ExpectType(kWeightSlot, DType::kInt8);
  ExpectWeightRange(context, channels);
  if (context.Has("min_bias")) {
    context.ExpectType("bias", DType::kInt8);
    ExpectRange(context, "min_bias");
  } else if (context.Has("bias")) {
    OCTAVO_REQUIRE(context.input("bias").dtype != DType::kInt8,
                   "an int8 bias needs the inputs min_bias and max_bias");
    context.ExpectType("bias", DType::kFloat32);
  }
  if (context.Has("slope")) context.ExpectType("slope", DType::kFloat32);
  SetOutputForm(context, LayerOutputForm(context, output));
}

OutputForm LayerOutputForm(const NodeFacts& facts, const OutputParams& output) {
  OutputForm form = output.Form(DType::kInt32);
  if (form.dtype != DType::kInt32) return form;
  OCTAVO_REQUIRE(EpilogueOf(facts.node()).steps.empty(),
                 "an epilogue needs out_type uint8, int8 or float32");
  if (const std::optional<LayerScales> scales = ScaleReader(facts).fixed()) {
    form.encoding = Encoding{DType::kInt32, scales->Int32Range()};
  }
  return form;
}

QuantizeRule LayerRule(const RuleContext& context, const std::string& target,
                       const Tensor* weights) {
  if (weights == nullptr) return QuantizeRule::StayFloat("its weights are not constant");
  // Inference checks this only once the data has a rank.
  OCTAVO_REQUIRE(weights->rank() >= 2, "the weights have the shape ", weights->shape());
  if (Product(weights->shape(), 1, weights->rank()) > kLongestSafeRow &&
      !SumsFit32Bits(QuantizeWeights(*weights, {}).codes)) {
    return QuantizeRule::StayFloat("its sums could overflow 32 bits");
  }
  QuantizeRule rule{.target = target,
                    .attributes = context.node().attributes(),
                    .roles = std::vector(context.num_inputs(), InputRole::kUnchanged),
                    .pairing = {weights->shape()[1]},
                    .compute_bound = true};
  rule.roles[0] = InputRole::kActivation;
  rule.roles[kWeightSlot] = InputRole::kWeight;
  const int addend = context.node().FindSlot("addend");
  if (addend >= 0) rule.roles[addend] = InputRole::kActivation;
  return rule;
}

}  // namespace octavo
