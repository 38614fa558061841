#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/tensor/converting.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

void InferWhereType(InferContext& context) {
  context.ExpectType("y", context.dtype("x"));
  context.SetType(0, context.dtype("x"));
}

void InferWhere(InferContext& context) {
  context.ExpectShape("x", Shape(context.shape("y")));
  const Shape shape = context.shape("x");
  const bool picks_rows = Rank(context.shape("condition")) == 1 && !shape.empty();
  context.ExpectShape("condition", picks_rows ? Shape{shape[0]} : shape);
  context.SetShape(0, shape);
}

void InferBroadcastWhere(InferContext& context) {
  context.SetShape(0, Broadcast(context.shape(0), Broadcast(context.shape(1), context.shape(2))));
}

template <class T>
void Choose(const StridedLoop& loop, const KernelArgs& args) {
  const StridedLoop::Offsets& steps = loop.steps();
  loop.ForEachRun([&](const StridedLoop::Offsets& offsets, int64_t count) {
    T* output = args.out<T>() + offsets[0];
    const uint8_t* condition = args.in<uint8_t>(0) + offsets[1];
    const T* x = args.in<T>(1) + offsets[2];
    const T* y = args.in<T>(2) + offsets[3];
    for (int64_t i = 0; i < count; ++i) {
      output[i] = condition[i * steps[1]] != 0 ? x[i * steps[2]] : y[i * steps[3]];
    }
  });
}

std::vector<KernelCandidate> PrepareWhere(const PrepareContext& context, bool broadcasts) {
  const Layout layout = PrevailingLayout(context, 3);
  std::vector<Shape> strides = OperandStrides(context, 3, layout);
  if (!broadcasts && Rank(context.shape("condition")) == 1) {
    std::swap(strides[1].front(), strides[1].back());
  }
  const auto run = [loop = StridedLoop(context.output_shape(), strides),
                    size = SizeOf(context.output_dtype())](const KernelArgs& args) {
    VisitElementSize(size, [&]<class T>(std::type_identity<T>) { Choose<T>(loop, args); });
  };
  KernelCandidate candidate =
      ConvertingCandidate("plain:where", context, {.inputs = {DType::kBool}}, run);
  SetLayouts(candidate, context, 3, layout);
  return {candidate};
}

std::vector<AxisLink> WhereAxes(const NodeFacts& facts) {
  std::vector<AxisLink> links = BroadcastAxes(facts);
  if (links.size() > 1 && Rank(facts.shape("condition")) == 1) {
    links.back().input_axes[0].reset();
    links.front().input_axes[0] = 0;
  }
  return links;
}

}  // namespace

void RegisterWhereOperators(Registry& registry) {
  const std::vector<Slot> inputs = {{"condition"}, {"x"}, {"y"}};
  registry.Add(
      {.name = "where",
       .doc = "x where the condition is not 0, else y. The condition has their shape, or one entry "
              "for each index of their first axis.",
       .inputs = inputs,
       .infer_type = InferWhereType,
       .infer = InferWhere,
       .prepare = [](const PrepareContext& context) { return PrepareWhere(context, false); },
       .axes = WhereAxes});
  registry.Add(
      {.name = "_npi_where",
       .doc = "x where the condition is not 0, else y, all broadcast as in NumPy.",
       .inputs = inputs,
       .infer_type = InferWhereType,
       .infer = InferBroadcastWhere,
       .prepare = [](const PrepareContext& context) { return PrepareWhere(context, true); },
       .axes = BroadcastAxes,
       .shape_rule = ShapeRule::kBroadcast});
}

}  // namespace octavo
