#include "operator/tensor/concat.h"

#include <utility>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

/// Copy i takes input i to output 0.
KernelCandidate JoinCandidate(const std::vector<StridedCopy>& copies) {
  return FunctionCandidate("plain:concat", [copies](const KernelArgs& args) {
    for (size_t i = 0; i < copies.size(); ++i) copies[i].Run(args.inputs[i], args.outputs[0]);
  });
}

std::vector<KernelCandidate> PrepareConcat(const PrepareContext& context) {
  const int axis = NormalizeAxis(context.params<ConcatParams>().dim, Rank(context.shape(0)));
  return {ConcatCandidate(context, context.num_inputs(), axis)};
}

struct StackParams {
  int64_t num_args = 0;
  int64_t axis = 0;

  void Declare(Fields& fields) {
    fields.Required("num_args", num_args, "How many inputs.");
    fields.Optional("axis", axis, "The new axis.");
  }
};

int StackAxis(const NodeFacts& facts) {
  return NormalizeAxis(facts.params<StackParams>().axis, Rank(facts.shape(0)) + 1);
}

void InferStack(InferContext& context) {
  for (int i = 1; i < context.num_inputs(); ++i) context.ExpectShape(0, Shape(context.shape(i)));
  context.SetShape(0, WithAxis(context.shape(0), StackAxis(context), context.num_inputs()));
}

std::vector<AxisLink> StackAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = PassingScale(WithOtherInputs(AxesBeside(facts, {}), facts));
  for (AxisLink& link : links) link.axis += link.axis >= StackAxis(facts) ? 1 : 0;
  return links;
}

std::vector<KernelCandidate> PrepareStack(const PrepareContext& context) {
  const int axis = StackAxis(context);
  const Shape& shape = context.shape(0);
  const Shape strides = Strides(context.output_shape());
  std::vector<StridedCopy> copies;
  for (int i = 0; i < context.num_inputs(); ++i) {
    copies.emplace_back(shape, StridedView{Strides(shape)},
                        StridedView{WithoutAxis(strides, axis), i * strides[axis]},
                        SizeOf(context.dtype(0)));
  }
  return {JoinCandidate(copies)};
}

}  // namespace

void ConcatParams::Declare(Fields& fields) {
  fields.Required("num_args", num_args, "How many inputs.");
  fields.Optional("dim", dim, "The axis to join along.");
}

std::vector<Slot> NumberedSlots(int64_t count) {
  RequireBetween("num_args", count, 1, kMaxNodeInputs);
  std::vector<Slot> slots;
  for (int64_t i = 0; i < count; ++i) slots.push_back({Cat("arg", i)});
  return slots;
}

void InferConcat(const ConcatParams& params, InferContext& context) {
  Shape joined = context.shape(0);
  const int axis = NormalizeAxis(params.dim, Rank(joined));
  for (int i = 1; i < params.num_args; ++i) {
    const Shape& shape = context.shape(i);
    const int64_t length = std::exchange(joined[axis], kUnknownDim);
    const std::optional<Shape> both = Unify(joined, shape);
    OCTAVO_REQUIRE(both, "input ", i, " has the shape ", shape, " and input 0 has ",
                   context.shape(0), ", but all may differ only along axis ", axis);
    joined = *both;
    joined[axis] = Plus(length, shape[axis]);
  }
  context.SetShape(0, std::move(joined));
}

std::vector<AxisLink> ConcatAxes(const ConcatParams& params, const NodeFacts& facts) {
  return PassingScale(WithOtherInputs(AxesBeside(facts, {params.dim}), facts));
}

KernelCandidate ConcatCandidate(const PrepareContext& context, int count, int axis) {
  const Layout layout = PrevailingLayout(context, count);
  StridedView to = {LayoutStrides(context.output_shape(), layout)};
  std::vector<StridedCopy> copies;
  for (int i = 0; i < count; ++i) {
    const Shape& shape = context.shape(i);
    copies.emplace_back(shape, StridedView{LayoutStrides(shape, layout)}, to,
                        SizeOf(context.output_dtype()));
    to.offset += shape[axis] * to.strides[axis];
  }
  KernelCandidate candidate = JoinCandidate(copies);
  SetLayouts(candidate, context, count, layout);
  if (axis == 1 && layout == Layout::kChannelsLast) candidate.joined_inputs = count;
  return candidate;
}

void RegisterConcatOperators(Registry& registry) {
  registry.Add(
      {.name = "Concat",
       .aliases = {"concat"},
       .doc = "The inputs, joined along one of their axes.",
       .parameters = ParametersOf<ConcatParams>(),
       .variadic_inputs = NumberedInputs<ConcatParams>,
       .infer_type = InferSameType,
       .infer = [](InferContext& context) { InferConcat(context.params<ConcatParams>(), context); },
       .prepare = PrepareConcat,
       .axes =
           [](const NodeFacts& facts) { return ConcatAxes(facts.params<ConcatParams>(), facts); },
       .movement = Moves<Movement::kConcat>});
  registry.Add({.name = "stack",
                .doc = "The inputs, all of one shape, joined along a new axis.",
                .parameters = ParametersOf<StackParams>(),
                .variadic_inputs = NumberedInputs<StackParams>,
                .infer_type = InferSameType,
                .infer = InferStack,
                .prepare = PrepareStack,
                .axes = StackAxes,
                .movement = Moves<Movement::kConcat>});
}

}  // namespace octavo
