#include "operator/tensor/elementwise.h"

#include "operator/parameters.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

Layout OperandLayout(const PrepareContext& context, int input, Layout layout) {
  return Rank(context.shape(input)) == Rank(context.output_shape()) ? layout : Layout::kPlain;
}

}  // namespace

void ScalarParams::Declare(Fields& fields) {
  fields.Optional("scalar", scalar, "The other operand, converted to the data's type.");
  fields.Ignored({"is_int"});
}

void ClipParams::Declare(Fields& fields) {
  fields.Required("a_min", a_min, "The lower bound.");
  fields.Required("a_max", a_max, "The upper bound.");
}

void InferShapeOfInput(InferContext& context) { context.SetShape(0, context.shape(0)); }

void InferSameShape(InferContext& context) {
  if (context.input(0).shape) context.ExpectShape(1, Shape(context.shape(0)));
  if (!context.input(1).shape) return;
  context.ExpectShape(0, Shape(context.shape(1)));
  InferShapeOfInput(context);
}

void InferBroadcast(InferContext& context) {
  context.SetShape(0, Broadcast(context.shape(0), context.shape(1)));
}

void InferSameType(InferContext& context) {
  for (int i = 1; i < context.num_inputs(); ++i) context.ExpectType(i, context.dtype(0));
  for (int i = 0; i < context.num_outputs(); ++i) context.SetType(i, context.dtype(0));
}

std::vector<AxisLink> OuterAxes(const NodeFacts& facts, int64_t first_lost, int64_t second_lost) {
  std::vector<AxisLink> links;
  for (const int slot : {0, 1}) {
    const int rank = Rank(facts.shape(slot));
    const int lost = NormalizeAxis(slot == 0 ? first_lost : second_lost, rank);
    for (int axis = 0; axis < rank; ++axis) {
      if (axis == lost) continue;
      links.push_back({0, static_cast<int>(links.size()), {std::nullopt, std::nullopt}});
      links.back().input_axes[slot] = axis;
    }
  }
  return links;
}

Layout PrevailingLayout(const PrepareContext& context, int count) {
  std::pair<int64_t, Layout> best = {0, Layout::kPlain};
  for (int i = 0; i < count; ++i) {
    const Shape& shape = context.shape(i);
    if (context.constant(i) != nullptr || Rank(shape) != Rank(context.output_shape())) continue;
    best = std::max(best, {NumElements(shape), context.layout(i)});
  }
  return best.second;
}

void SetLayouts(KernelCandidate& candidate, const PrepareContext& context, int count,
                Layout layout) {
  candidate.input_layouts.clear();
  for (int i = 0; i < count; ++i)
    candidate.input_layouts.push_back(OperandLayout(context, i, layout));
  candidate.output_layouts = {layout};
}

std::vector<Shape> OperandStrides(const PrepareContext& context, int count, Layout layout) {
  const Shape& output = context.output_shape();
  std::vector<Shape> strides = {LayoutStrides(output, layout)};
  for (int i = 0; i < count; ++i) {
    strides.push_back(
        BroadcastStrides(context.shape(i), OperandLayout(context, i, layout), Rank(output)));
  }
  return strides;
}

KernelCandidate PointwiseCandidate(const PrepareContext& context, KernelCandidate candidate) {
  SetLayouts(candidate, context, 1, context.layout(0));
  if (SizeOf(context.dtype(0)) == SizeOf(context.output_dtype())) candidate.in_place_input = 0;
  return candidate;
}

}  // namespace octavo
