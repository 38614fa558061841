// Operators whose shapes and bounds are inputs. Those must follow from constants and from the
// shapes of other values, so they are known once a Program is compiled.

#include <algorithm>
#include <cmath>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/pad.h"
#include "operator/tensor/rearrange.h"
#include "operator/tensor/reshape.h"
#include "operator/tensor/slice.h"

namespace octavo {
namespace {

/// The contents of an integer input, once they are known.
std::optional<Shape> ListInput(const NodeFacts& facts, int slot) {
  const std::string& name = facts.node().slots()[slot].name;
  OCTAVO_REQUIRE(facts.dtype(slot) == DType::kInt64 || facts.dtype(slot) == DType::kInt32, name,
                 " must be int64, not ", facts.dtype(slot));
  OCTAVO_REQUIRE(Rank(facts.shape(slot)) <= 1 && NumElements(facts.shape(slot)) <= 2 * kMaxRank,
                 name, " must be a short list, but has the shape ", facts.shape(slot));
  if (facts.constant(slot) == nullptr) return std::nullopt;
  const Tensor wide = facts.constant(slot)->As(DType::kInt64);
  return Shape(wide.values<int64_t>().begin(), wide.values<int64_t>().end());
}

/// The dimensions that input 1 lists, unknown until its contents are known. nullopt while even
/// their number is open.
std::optional<Shape> ListedDimensions(const NodeFacts& facts) {
  if (std::optional<Shape> dims = ListInput(facts, 1)) {
    for (const int64_t dim : *dims) RequireBetween(facts.node().slots()[1].name.c_str(), dim, 0);
    return dims;
  }
  const int64_t count = NumElements(facts.shape(1));
  return count == kUnknownDim ? std::nullopt : std::optional(Shape(count, kUnknownDim));
}

void ExpectListTypes(InferContext& context) {
  for (int slot = 1; slot < context.num_inputs(); ++slot) {
    if (!context.input(slot).dtype) context.ExpectType(slot, DType::kInt64);
  }
}

struct ComputedReshapeParams {
  bool allowzero = false;

  void Declare(Fields& fields) {
    fields.Optional("allowzero", allowzero, "Takes 0 as a size, where it would copy a dimension.");
  }
};

/// The target of an empty tensor, read as exporters mean it: each 0 is the length of an empty axis,
/// such as a text's, and -1 is what it would be at any other length.
Shape EmptyReshaped(const Shape& data, Shape target) {
  const auto nonzero_product = [](Shape shape) {
    std::erase_if(shape, [](int64_t dim) { return dim <= 0; });
    return NumElements(shape);
  };
  const auto open = std::ranges::find(target, -1);
  if (open != target.end()) {
    const bool keeps_empty_axes = std::ranges::count(target, 0) >= std::ranges::count(data, 0);
    *open = keeps_empty_axes ? nonzero_product(data) / nonzero_product(target) : 0;
  }
  OCTAVO_REQUIRE(IsKnown(target), "only one dimension can be inferred");
  return target;
}

void InferReshape(InferContext& context) {
  const std::optional<Shape> target = ListInput(context, 1);
  if (!target) {
    if (const std::optional<Shape> open = ListedDimensions(context)) context.SetShape(0, *open);
    return;
  }
  for (const int64_t dim : *target) RequireBetween("an entry of shape", dim, -1);
  const Shape& data = context.shape(0);
  const bool has_zero = std::ranges::count(*target, 0) > 0;
  if (has_zero && context.params<ComputedReshapeParams>().allowzero) {
    OCTAVO_REQUIRE(NumElements(data) <= 0, "cannot reshape ", data, " to ",
                   FormatAttribute(*target));
    return context.SetShape(0, IsKnown(data) ? EmptyReshaped(data, *target) : *target);
  }
  try {
    context.SetShape(0, ReshapedShape({.shape = *target}, data));
  } catch (const Error&) {
    // Without allowzero, a computed length of 0 reads as "copy", which may fit no tensor.
    if (!has_zero || NumElements(data) != 0) throw;
    context.SetShape(0, EmptyReshaped(data, *target));
  }
}

void InferExpand(InferContext& context) {
  if (const std::optional<Shape> target = ListedDimensions(context)) {
    context.SetShape(0, Broadcast(context.shape(0), *target));
  }
}

void InferTile(InferContext& context) {
  Shape shape = context.shape(0);
  const Shape repeats = ListedDimensions(context).value_or(Shape(shape.size(), kUnknownDim));
  OCTAVO_REQUIRE(repeats.size() == shape.size(), "it has ", repeats.size(),
                 " repeats for the shape ", shape);
  for (int axis = 0; axis < Rank(shape); ++axis) shape[axis] = Times(shape[axis], repeats[axis]);
  context.SetShape(0, std::move(shape));
}

struct ComputedSliceParams {
  Shape axes;
  Shape steps;

  void Declare(Fields& fields) {
    fields.Required("axes", axes, "The axis of each start and end.");
    fields.Required("steps", steps, "The step along each of those axes.");
  }
  void Check() const {
    OCTAVO_REQUIRE(axes.size() == steps.size(), "axes and steps need as many entries");
  }
};

Slices SlicesOf(const NodeFacts& facts) {
  const auto& params = facts.params<ComputedSliceParams>();
  const Shape& shape = facts.shape(0);
  AxisFlags(params.axes, Rank(shape));
  const std::optional<Shape> starts = ListInput(facts, 1);
  const std::optional<Shape> ends = ListInput(facts, 2);
  const bool known = starts && ends;
  OCTAVO_REQUIRE(!known || (starts->size() == params.axes.size() && ends->size() == starts->size()),
                 "starts and ends need an entry for each of the axes ", params.axes);
  Slices slices = WholeAxes(shape);
  for (size_t i = 0; i < params.axes.size(); ++i) {
    const int axis = NormalizeAxis(params.axes[i], Rank(shape));
    // Even a backward slice starts no earlier than at the first element.
    slices[axis] = known ? ResolveSlice(shape[axis], std::max((*starts)[i], -shape[axis]),
                                        (*ends)[i], params.steps[i])
                         : AxisSlice{.count = kUnknownDim};
  }
  return slices;
}

struct ComputedPadParams {
  PadParams::Mode mode = PadParams::Mode::kConstant;
  Shape axes;
  double constant_value = 0;

  void Declare(Fields& fields) {
    fields.Choice("mode", mode, {"constant", "edge", "reflect", "wrap"}, "What fills the border.");
    fields.Required("axes", axes, "The axes that pads has entries for.");
    fields.Optional("constant_value", constant_value, "The value of a constant border.");
  }
};

PadParams PaddingOf(const NodeFacts& facts, const Shape& pads) {
  const auto& params = facts.params<ComputedPadParams>();
  const size_t count = params.axes.size();
  OCTAVO_REQUIRE(pads.size() == 2 * count, "pads needs two entries for each of the axes ",
                 params.axes);
  PadParams padding = {params.mode, Shape(2 * facts.shape(0).size()), params.constant_value};
  for (size_t i = 0; i < count; ++i) {
    const int axis = NormalizeAxis(params.axes[i], Rank(facts.shape(0)));
    padding.pad_width[2 * axis] = pads[i];
    padding.pad_width[2 * axis + 1] = pads[count + i];
  }
  return padding;
}

void InferComputedPad(InferContext& context) {
  Shape shape = context.shape(0);
  const std::vector<bool> padded = AxisFlags(context.params<ComputedPadParams>().axes, Rank(shape));
  if (const std::optional<Shape> pads = ListInput(context, 1)) {
    InferPad(PaddingOf(context, *pads), context);
    return;
  }
  for (int axis = 0; axis < Rank(shape); ++axis) {
    if (padded[axis]) shape[axis] = kUnknownDim;
  }
  context.SetShape(0, std::move(shape));
}

QuantizeRule ComputedPadRule(const RuleContext& context) {
  return context.params<ComputedPadParams>().mode == PadParams::Mode::kConstant
             ? QuantizeRule::StayFloat("it pads with a constant")
             : MoveDataRule(context);
}

/// The type holds every int64.
long double NumberOf(const NodeFacts& facts, int slot) {
  const Tensor& number = *facts.constant(slot);
  if (number.dtype() == DType::kInt64) return number.values<int64_t>()[0];
  return number.As(DType::kFloat64).values<double>()[0];
}

void InferRange(InferContext& context) {
  context.SetShape(0, {kUnknownDim});
  for (int slot = 0; slot < 3; ++slot) {
    const int64_t size = NumElements(context.shape(slot));
    OCTAVO_REQUIRE(size == 1 || size == kUnknownDim, "start, limit and delta are one number each");
    if (context.constant(slot) == nullptr) return;
  }
  const double count = std::ceil(
      static_cast<double>((NumberOf(context, 1) - NumberOf(context, 0)) / NumberOf(context, 2)));
  OCTAVO_REQUIRE(std::isfinite(count) && count <= kMaxElements, "the range has no end within ",
                 kMaxElements, " steps");
  context.SetShape(0, {static_cast<int64_t>(std::max(count, 0.0))});
}

template <class T>
Tensor RangeOf(const PrepareContext& context) {
  Tensor numbers = Tensor::Uninitialized(DTypeOf<T>(), context.output_shape());
  const long double start = NumberOf(context, 0);
  const long double delta = NumberOf(context, 2);
  long double steps = 0;
  for (T& number : numbers.values<T>()) number = static_cast<T>(start + delta * steps++);
  return numbers;
}

std::vector<KernelCandidate> PrepareRange(const PrepareContext& context) {
  const Tensor numbers = context.output_dtype() == DType::kInt64 ? RangeOf<int64_t>(context)
                                                                 : RangeOf<double>(context);
  return {FunctionCandidate("plain:range",
                            [range = numbers.As(context.output_dtype())](const KernelArgs& args) {
                              std::copy_n(static_cast<const std::byte*>(range.data()),
                                          range.size_bytes(), args.out<std::byte>());
                            })};
}

void AddMove(Registry& registry, Operator op, KernelCandidate (*candidate)(const PrepareContext&)) {
  op.infer_type = ExpectListTypes;
  op.prepare = [candidate](const PrepareContext& context) {
    return std::vector{candidate(context)};
  };
  if (!op.quantize) op.quantize = MoveDataRule;
  registry.Add(std::move(op));
}

}  // namespace

void RegisterComputedShapeOperators(Registry& registry) {
  AddMove(registry,
          {.name = "onnx_Reshape",
           .doc = "The same elements under a computed shape. 0 copies a dimension, and -1 is "
                  "inferred.",
           .parameters = ParametersOf<ComputedReshapeParams>(),
           .inputs = {{"data"}, {"shape"}},
           .infer = InferReshape,
           .axes = ReshapeAxes,
           .movement = Moves<Movement::kRearrange>},
          ReshapeCandidate);
  AddMove(registry,
          {.name = "onnx_Expand",
           .doc = "The data, broadcast against a computed shape.",
           .inputs = {{"data"}, {"shape"}},
           .infer = InferExpand,
           .axes = TileAxes,
           .movement = Moves<Movement::kSelect>},
          TileCandidate);
  AddMove(registry,
          {.name = "onnx_Tile",
           .doc = "A computed number of copies of the data along each axis.",
           .inputs = {{"data"}, {"repeats"}},
           .infer = InferTile,
           .axes = TileAxes,
           .movement = Moves<Movement::kSelect>},
          TileCandidate);
  AddMove(
      registry,
      {.name = "onnx_Slice",
       .doc = "data[start:end:step] along each listed axis, with computed starts and ends.",
       .parameters = ParametersOf<ComputedSliceParams>(),
       .inputs = {{"data"}, {"starts"}, {"ends"}},
       .infer = [](InferContext& context) { context.SetShape(0, SlicedShape(SlicesOf(context))); },
       .axes = [](const NodeFacts& facts) { return UncutAxes(facts, SlicesOf(facts)); },
       .movement = Moves<Movement::kSelect>},
      [](const PrepareContext& context) { return SliceCandidate(context, SlicesOf(context)); });
  AddMove(registry,
          {.name = "onnx_Pad",
           .doc = "The data with a border of computed widths: those before each listed axis, then "
                  "those after.",
           .parameters = ParametersOf<ComputedPadParams>(),
           .inputs = {{"data"}, {"pads"}},
           .infer = InferComputedPad,
           .quantize = ComputedPadRule,
           .axes =
               [](const NodeFacts& facts) {
                 const std::optional<Shape> pads = ListInput(facts, 1);
                 return pads ? PadAxes(PaddingOf(facts, *pads), facts) : std::vector<AxisLink>();
               },
           .movement =
               [](const NodeFacts& facts) {
                 return facts.params<ComputedPadParams>().mode == PadParams::Mode::kConstant
                            ? Movement::kNone
                            : Movement::kSelect;
               }},
          [](const PrepareContext& context) {
            // Only if no axis is listed can the shape be known before the widths are.
            return PadCandidate(context,
                                PaddingOf(context, ListInput(context, 1).value_or(Shape())));
          });
  registry.Add({.name = "onnx_Range",
                .doc = "start, start + delta and so on, up to but without limit.",
                .inputs = {{"start"}, {"limit"}, {"delta"}},
                .infer_type = InferSameType,
                .infer = InferRange,
                .prepare = PrepareRange});
}

}  // namespace octavo
