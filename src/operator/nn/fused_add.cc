#include "operator/nn/fused_add.h"

#include "core/check.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/float/pointwise.h"
#include "operator/nn/convolution.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

std::vector<KernelCandidate> PrepareFusedAdd(const PrepareContext& context) {
  Epilogue steps = context.params<FusedAddParams>().epilogue;
  steps.insert(steps.begin(), {StepKind::kAdd});
  const Layout layout = context.layout(0) == Layout::kPlain ? context.layout(1) : context.layout(0);
  const bool has_slope = context.Has("slope");
  const AxisView view = has_slope ? ViewAlong(context.output_shape(), 1, layout)
                                  : AxisView{.inner = NumElements(context.output_shape())};
  KernelCandidate candidate = FunctionCandidate("highway:fused_add", [=](const KernelArgs& args) {
    RunPointwise({.input = args.in<float>(0),
                  .output = args.out<float>(),
                  .outer = view.outer,
                  .channels = view.size,
                  .inner = view.inner,
                  .steps = steps,
                  .addend = args.in<float>(1),
                  .slope = has_slope ? args.in<float>(2) : nullptr});
  });
  candidate.input_layouts = {layout, layout};
  candidate.output_layouts = {layout};
  candidate.in_place_input = 0;
  return {candidate};
}

}  // namespace

void FusedAddParams::Declare(Fields& fields) { DeclareEpilogue(fields, epilogue); }

void FusedAddParams::Check() const {
  CheckActivationEpilogue(epilogue);
  OCTAVO_REQUIRE(!HasStep(epilogue, StepKind::kScale),
                 "this operator's epilogue cannot hold a scale");
}

void InferFusedAdd(InferContext& context) {
  context.ExpectShape(1, Shape(context.shape(0)));
  const Shape shape = context.shape(1);
  OCTAVO_REQUIRE(Rank(shape) >= 2 || !context.Has("slope"), "a slope needs a channel axis, but ",
                 "lhs has the shape ", shape);
  InferLayerOutput(context, shape, Rank(shape) >= 2 ? shape[1] : 1);
}

std::vector<AxisLink> FusedAddAxes(const NodeFacts& facts) {
  const std::vector<AxisLink> links = PassingScale(BroadcastAxes(facts));
  return facts.Has("slope") ? WithParametersAlong(links, facts, 1) : links;
}

void RegisterFusedAdd(Registry& registry) {
  AddFloatOperator(
      registry,
      {.name = "fused_add",
       .doc = "output = epilogue(lhs + rhs)\n\nFusion makes it from an elemwise_add that "
              "no layer absorbs and the activations after it.",
       .parameters = ParametersOf<FusedAddParams>(),
       .inputs = {{"lhs"}, {"rhs"}, {"slope", SlotKind::kParameter}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             return LayerHasInput(true, node.params<FusedAddParams>().epilogue, slot);
           },
       .infer = InferFusedAdd,
       .prepare = PrepareFusedAdd,
       .axes = FusedAddAxes,
       .decompose =
           [](const Node& node, const std::vector<Value>& inputs, const Registry& operators) {
             return SpellOutEpilogue(node, operators.Get("elemwise_add"), inputs, operators);
           },
       .epilogue = StepsOf<FusedAddParams, false>,
       .shape_rule = ShapeRule::kElementwise});
}

}  // namespace octavo
