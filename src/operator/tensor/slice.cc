#include "operator/tensor/slice.h"

#include <algorithm>

#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/concat.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

Slices SlicesOfSlice(const NodeFacts& facts) {
  const auto& params = facts.params<SliceParams>();
  const Shape& shape = facts.shape(0);
  OCTAVO_REQUIRE(params.begin.size() <= shape.size(), "begin has ", params.begin.size(),
                 " entries, too many for the shape ", shape);
  Slices slices = WholeAxes(shape);
  for (size_t axis = 0; axis < params.begin.size(); ++axis) {
    slices[axis] = ResolveSlice(shape[axis], params.begin[axis], params.end[axis],
                                axis < params.step.size() ? params.step[axis].value_or(1) : 1);
  }
  return slices;
}

/// Takes `count` indices from `start`, all of which must exist.
void Narrow(Slices& slices, int axis, int64_t start, int64_t count) {
  const int64_t dim = slices[axis].count;
  OCTAVO_REQUIRE(dim == kUnknownDim || count == kUnknownDim || (start >= 0 && start + count <= dim),
                 "indices ", start, " to ", start + count, " lie outside axis ", axis,
                 ", of length ", dim);
  slices[axis] = {start, count};
}

Slices SlicesOfSliceAxis(const NodeFacts& facts) {
  const auto& params = facts.params<SliceAxisParams>();
  RequireBetween("begin", params.begin, -kMaxElements);
  RequireBetween("end", params.end.value_or(0), -kMaxElements);
  Slices slices = WholeAxes(facts.shape(0));
  const int axis = NormalizeAxis(params.axis, Rank(facts.shape(0)));
  const int64_t dim = slices[axis].count;
  const bool begin_from_end = params.begin < 0;
  const bool end_from_end = params.end.value_or(-1) < 0;
  if (dim == kUnknownDim && begin_from_end != end_from_end) return slices;
  const int64_t begin = params.begin + (begin_from_end ? dim : 0);
  const int64_t end = params.end.value_or(0) + (end_from_end ? dim : 0);
  OCTAVO_REQUIRE(begin <= end, "the slice of ", facts.shape(0), " ends before it begins");
  Narrow(slices, axis, begin, end - begin);
  return slices;
}

struct SliceLikeParams {
  Shape axes;

  void Declare(Fields& fields) {
    fields.Optional("axes", axes, "The axes to cut. Empty cuts all.");
  }
};

Slices SlicesOfSliceLike(const NodeFacts& facts) {
  const Shape& axes = facts.params<SliceLikeParams>().axes;
  const Shape& shape = facts.shape(0);
  const Shape& like = facts.shape(1);
  const std::vector<bool> listed = AxisFlags(axes, Rank(shape));
  Slices slices = WholeAxes(shape);
  for (int axis = 0; axis < Rank(shape); ++axis) {
    if (!axes.empty() && !listed[axis]) continue;
    OCTAVO_REQUIRE(axis < Rank(like), "shape_like has the shape ", like, ", with no axis ", axis);
    Narrow(slices, axis, 0, like[axis]);
  }
  return slices;
}

struct CropParams {
  int64_t num_args = 1;
  Shape offset = {0, 0};
  Shape h_w = {0, 0};
  bool center_crop = false;

  void Declare(Fields& fields) {
    fields.Required("num_args", num_args, "2 takes the height and width from the second input.");
    fields.Optional("offset", offset, "The top and left of the crop.");
    fields.Optional("h_w", h_w, "The height and width of the crop, given one input.");
    fields.Optional("center_crop", center_crop, "Centres the crop, whatever the offset.");
  }
  void Check() const {
    RequireBetween("num_args", num_args, 1, 2);
    OCTAVO_REQUIRE(offset.size() == 2 && h_w.size() == 2, "offset and h_w need two entries each");
    for (const int64_t start : offset) RequireBetween("offset", start, 0);
    for (const int64_t size : h_w) RequireBetween("h_w", size, num_args == 1 ? 1 : 0);
  }
};

Slices SlicesOfCrop(const NodeFacts& facts) {
  const auto& params = facts.params<CropParams>();
  for (int i = 0; i < facts.num_inputs(); ++i) RequireRank(facts.shape(i), 4);
  Slices slices = WholeAxes(facts.shape(0));
  for (const int axis : {2, 3}) {
    const int64_t size = params.num_args == 1 ? params.h_w[axis - 2] : facts.shape(1)[axis];
    Narrow(slices, axis,
           params.center_crop ? (slices[axis].count - size) / 2 : params.offset[axis - 2], size);
  }
  return slices;
}

void AddSlice(Registry& registry, Operator op, Slices (*slices_of)(const NodeFacts&)) {
  op.infer = [=](InferContext& context) { context.SetShape(0, SlicedShape(slices_of(context))); };
  op.prepare = [=](const PrepareContext& context) {
    return std::vector{SliceCandidate(context, slices_of(context))};
  };
  op.quantize = MoveDataRule;
  op.axes = [=](const NodeFacts& facts) {
    return WithOtherInputs(UncutAxes(facts, slices_of(facts)), facts);
  };
  op.movement = Moves<Movement::kSelect>;
  registry.Add(std::move(op));
}

}  // namespace

void SliceParams::Declare(Fields& fields) {
  fields.Required("begin", begin, "The first index, for each of the leading axes.");
  fields.Required("end", end, "One step past the last index, for each of those axes.");
  fields.Optional("step", step, "The step for each of those axes. Empty means 1.");
}

void SliceParams::Check() const {
  OCTAVO_REQUIRE(begin.size() == end.size() && step.size() <= begin.size(),
                 "begin, end and step need an entry for each axis that is sliced");
}

void SliceAxisParams::Declare(Fields& fields) {
  fields.Required("axis", axis, "The axis to cut.");
  fields.Required("begin", begin, "The first index. A negative one counts from the end.");
  fields.Optional("end", end, "One past the last index. None takes the rest.");
}

AxisSlice ResolveSlice(int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end,
                       int64_t step) {
  OCTAVO_REQUIRE(step != 0, "a slice's step cannot be 0");
  if (dim == kUnknownDim) return {.count = kUnknownDim};
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = dim + lowest;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + dim : index, lowest, highest);
  };
  const int64_t start = begin ? place(*begin) : step > 0 ? lowest : highest;
  const int64_t stop = end ? place(*end) : step > 0 ? highest : lowest;
  const int64_t distance = step > 0 ? stop - start : start - stop;
  if (distance <= 0) return {};
  const int64_t count = CeilDiv(distance, std::abs(step));
  return {start, count, count == 1 ? 1 : step};
}

Slices WholeAxes(const Shape& shape) {
  Slices slices;
  for (const int64_t dim : shape) slices.push_back({.count = dim});
  return slices;
}

Shape SlicedShape(const Slices& slices) {
  Shape shape;
  for (const AxisSlice& slice : slices) shape.push_back(slice.count);
  return shape;
}

std::vector<AxisLink> UncutAxes(const NodeFacts& facts, const Slices& slices) {
  Shape cut;
  for (int axis = 0; axis < std::ssize(slices); ++axis) {
    const int64_t dim = facts.shape(0)[axis];
    if (dim == kUnknownDim || slices[axis].count != dim || slices[axis].step != 1)
      cut.push_back(axis);
  }
  return PassingScale(AxesBeside(facts, cut));
}

KernelCandidate SliceCandidate(const PrepareContext& context, const Slices& slices) {
  const Shape strides = InputStrides(context);
  Walk walk;
  for (size_t axis = 0; axis < slices.size(); ++axis) {
    walk.axes.push_back({{slices[axis].count, slices[axis].step * strides[axis]}});
    walk.offset += slices[axis].start * strides[axis];
  }
  return CopyCandidate(context, walk, KeptLayout(context));
}

void RegisterSliceOperators(Registry& registry) {
  AddSlice(registry,
           {.name = "slice",
            .aliases = {"crop"},
            .doc = "data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...], as in Python.",
            .parameters = ParametersOf<SliceParams>()},
           SlicesOfSlice);
  AddSlice(registry,
           {.name = "slice_axis",
            .doc = "Indices begin to end of one axis, all of which must exist.",
            .parameters = ParametersOf<SliceAxisParams>()},
           SlicesOfSliceAxis);
  AddSlice(registry,
           {.name = "slice_like",
            .doc = "The start of each axis of data, as long as the same axis of shape_like.",
            .parameters = ParametersOf<SliceLikeParams>(),
            .inputs = {{"data"}, {"shape_like"}}},
           SlicesOfSliceLike);
  AddSlice(registry,
           {.name = "Crop",
            .doc = "A rectangle of each image of the first input.",
            .parameters = ParametersOf<CropParams>(),
            .variadic_inputs = NumberedInputs<CropParams>},
           SlicesOfCrop);
}

}  // namespace octavo
