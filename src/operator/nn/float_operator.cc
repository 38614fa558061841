#include "operator/nn/float_operator.h"

#include <algorithm>
#include <limits>

#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/epilogue.h"
#include "operator/nn/activation.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

void InferFloatTypes(InferContext& context) {
  const DType dtype = context.dtype(0);
  OCTAVO_REQUIRE(IsFloat(dtype), "expected floating-point data, but got ", dtype);
  for (int slot = 1; slot < context.num_inputs(); ++slot) {
    if (!context.input(slot).dtype) context.ExpectType(slot, dtype);
  }
  for (int output = 0; output < context.num_outputs(); ++output) context.SetType(output, dtype);
}

void RequireFloat32(const NodeFacts& facts) {
  for (int index = 0; index < facts.num_inputs(); ++index) {
    const Slot& slot = facts.node().slots()[index];
    if (slot.kind == SlotKind::kLabel || slot.name == "length") continue;
    OCTAVO_REQUIRE(facts.dtype(index) == DType::kFloat32, "computes in float32, but ", slot.name,
                   " is ", facts.dtype(index));
  }
}

}  // namespace

void AddFloatOperator(Registry& registry, Operator op) {
  op.infer_type = InferFloatTypes;
  op.prepare = [prepare = std::move(op.prepare)](const PrepareContext& context) {
    RequireFloat32(context);
    return prepare(context);
  };
  registry.Add(std::move(op));
}

void InferLikeData(InferContext& context) { context.SetShape(0, context.shape(0)); }

void RequireImage(const Shape& data) {
  OCTAVO_REQUIRE(Rank(data) == 4 && Product(data, 2, 4) != 0,
                 "expected data of shape (N, C, H, W) with some pixels, but got ", data);
}

std::vector<Slot> LayerSlots() {
  return {{"data"},
          {"weight", SlotKind::kParameter},
          {"bias", SlotKind::kParameter},
          {"addend"},
          {"slope", SlotKind::kParameter}};
}

void DeclareEpilogue(Fields& fields, Epilogue& epilogue) {
  fields.Parsed(EpilogueForm::kKey, epilogue, ParseEpilogue,
                "Steps that follow, in order, such as `relu` or `clip:0:6`. Fusion sets it.");
}

void CheckActivationEpilogue(const Epilogue& epilogue) {
  OCTAVO_REQUIRE(!HasStep(epilogue, StepKind::kAdd), "this operator's epilogue cannot hold an add");
}

std::vector<Value> WithoutEpilogue(const Node& node, const std::vector<Value>& inputs,
                                   const Registry& registry) {
  if (EpilogueOf(node).steps.empty()) return {};
  return SpellOutEpilogue(node, *node.op(), inputs, registry);
}

std::vector<Value> SpellOutEpilogue(const Node& node, const Operator& plain,
                                    const std::vector<Value>& inputs, const Registry& registry) {
  NodeSpec spec = node.spec();
  spec.op = &plain;
  spec.attributes.erase(EpilogueForm::kKey);
  // The addend and the slope come last.
  spec.inputs = inputs;
  spec.inputs.resize(SlotsOf(plain, spec.attributes).size());
  std::vector<Value> outputs = OutputsOf(MakeNode(std::move(spec)));
  const EpilogueForm form = EpilogueOf(node);
  for (const EpilogueStep& step : form.steps) {
    const int slot = step.kind == StepKind::kAdd ? form.addend : form.slope;
    outputs[0] = ApplyStepAsNode(registry, step, node.name() + "_step", outputs[0],
                                 slot < 0 ? Value{} : inputs[slot]);
  }
  return outputs;
}

void InferLayerOutput(InferContext& context, Shape output, int64_t channels) {
  if (context.Has("bias")) context.ExpectShape("bias", {channels});
  if (context.Has("slope")) context.ExpectShape("slope", {channels});
  if (const Epilogue steps = EpilogueOf(context.node()).steps; HasStep(steps, StepKind::kScale)) {
    OCTAVO_REQUIRE(Rank(output) >= 2 && (output[1] == channels || output[1] == kUnknownDim),
                   "a scale step needs the channels on axis 1 of ", output);
    if (channels != kUnknownDim) CheckFactorCounts(steps, channels);
  }
  if (context.Has("addend")) {
    context.ExpectShape("addend", output);
    output = context.shape("addend");
  }
  context.SetShape(0, std::move(output));
}

int64_t CountMultiplies(int64_t positions, int64_t each) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max() >> 21;
  return each > 0 && positions > kMost / each ? kMost : positions * each;
}

AxisView ViewAlong(const Shape& shape, int axis, Layout layout) {
  const int64_t outer = Product(shape, 0, axis);
  const int64_t inner = Product(shape, axis + 1, Rank(shape));
  if (layout == Layout::kChannelsLast) return {outer * inner, shape[axis], 1};
  return {outer, shape[axis], inner};
}

KernelCandidate InLayout(KernelCandidate candidate, Layout layout) {
  candidate.input_layouts = {layout};
  candidate.output_layouts = {layout};
  return candidate;
}

}  // namespace octavo
