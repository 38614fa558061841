#include "operator/tensor/rearrange.h"

#include <numeric>

#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/parameters.h"
#include "operator/tensor/elementwise.h"
#include "operator/tensor/families.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

using ShapeFunction = std::function<Shape(const NodeFacts&)>;
using CandidateFunction = std::function<KernelCandidate(const PrepareContext&)>;

void AddMove(Registry& registry, Operator op, const ShapeFunction& shape_of,
             const CandidateFunction& candidate) {
  op.infer = [=](InferContext& context) { context.SetShape(0, shape_of(context)); };
  op.prepare = [=](const PrepareContext& context) { return std::vector{candidate(context)}; };
  op.quantize = MoveDataRule;
  registry.Add(std::move(op));
}

Shape Permuted(const Shape& values, const std::vector<int>& permutation) {
  Shape permuted;
  for (const int axis : permutation) permuted.push_back(values[axis]);
  return permuted;
}

void AddTranspose(Registry& registry, Operator op,
                  std::vector<int> (*permutation_of)(const NodeFacts&)) {
  op.axes = [=](const NodeFacts& facts) {
    std::vector<AxisLink> links;
    for (const int axis : permutation_of(facts))
      links.push_back({0, static_cast<int>(links.size()), {axis}});
    return PassingScale(std::move(links));
  };
  op.movement = Moves<Movement::kRearrange>;
  AddMove(
      registry, std::move(op),
      [=](const NodeFacts& facts) { return Permuted(facts.shape(0), permutation_of(facts)); },
      [=](const PrepareContext& context) {
        const std::vector<int> permutation = permutation_of(context);
        const Walk walk =
            Walk::Over(context.output_shape(), Permuted(InputStrides(context), permutation));
        KernelCandidate plain = CopyCandidate(context, walk, Layout::kPlain);
        if (plain.is_view || permutation.size() < 3) return plain;
        // Between NCHW and NHWC, only the name of the layout need change.
        KernelCandidate channels_last = CopyCandidate(context, walk, Layout::kChannelsLast);
        const bool keeps_channels = permutation[1] == 1 && context.layout(0) != Layout::kPlain;
        return channels_last.is_view || keeps_channels ? channels_last : plain;
      });
}

struct SwapAxisParams {
  int64_t dim1 = 0;
  int64_t dim2 = 0;

  void Declare(Fields& fields) {
    fields.Optional("dim1", dim1, "One axis.");
    fields.Optional("dim2", dim2, "The other.");
  }
};

std::vector<int> SwappedAxes(const NodeFacts& facts) {
  const auto& params = facts.params<SwapAxisParams>();
  const int rank = Rank(facts.shape(0));
  std::vector<int> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  const int first = NormalizeAxis(params.dim1, rank);
  const int second = NormalizeAxis(params.dim2, rank);
  std::swap(permutation[first], permutation[second]);
  return permutation;
}

struct ReverseParams {
  Shape axis;

  void Declare(Fields& fields) { fields.Required("axis", axis, "The axes to reverse."); }
};

Shape ReversedShape(const NodeFacts& facts) {
  AxisFlags(facts.params<ReverseParams>().axis, Rank(facts.shape(0)));
  return facts.shape(0);
}

KernelCandidate ReverseCandidate(const PrepareContext& context) {
  const Shape& shape = context.shape(0);
  Walk walk = Walk::Over(shape, InputStrides(context));
  for (const int64_t axis : context.params<ReverseParams>().axis) {
    Walk::Loop& loop = walk.axes[NormalizeAxis(axis, Rank(shape))][0];
    walk.offset += (loop.count - 1) * loop.stride;
    loop.stride = -loop.stride;
  }
  return CopyCandidate(context, walk, context.layout(0));
}

struct BlockParams {
  int64_t block_size = 1;

  void Declare(Fields& fields) { fields.Required("block_size", block_size, "A block's side, b."); }
  void Check() const { RequireBetween("block_size", block_size, 1, 1 << 16); }
};

Shape DepthToSpaceShape(const NodeFacts& facts) {
  const Shape& in = facts.shape(0);
  const int64_t side = facts.params<BlockParams>().block_size;
  RequireRank(in, 4);
  return {in[0], DividedExactly(in[1], side * side), Times(in[2], side), Times(in[3], side)};
}

KernelCandidate DepthToSpaceCandidate(const PrepareContext& context) {
  const int64_t side = context.params<BlockParams>().block_size;
  const int64_t channels = context.output_shape()[1];
  const Shape strides = InputStrides(context);
  Walk walk = Walk::Over(context.shape(0), strides);
  walk.axes[1][0].count = channels;
  walk.axes[2].push_back({side, side * channels * strides[1]});
  walk.axes[3].push_back({side, channels * strides[1]});
  return CopyCandidate(context, walk, context.layout(0));
}

Shape SpaceToDepthShape(const NodeFacts& facts) {
  const Shape& in = facts.shape(0);
  const int64_t side = facts.params<BlockParams>().block_size;
  RequireRank(in, 4);
  return {in[0], Times(in[1], side * side), DividedExactly(in[2], side),
          DividedExactly(in[3], side)};
}

KernelCandidate SpaceToDepthCandidate(const PrepareContext& context) {
  const int64_t side = context.params<BlockParams>().block_size;
  const Shape& in = context.shape(0);
  const Shape strides = InputStrides(context);
  const Walk walk = {{{{in[0], strides[0]}},
                      {{side, strides[2]}, {side, strides[3]}, {in[1], strides[1]}},
                      {{in[2] / side, side * strides[2]}},
                      {{in[3] / side, side * strides[3]}}}};
  return CopyCandidate(context, walk, context.layout(0));
}

Shape WithRank(Shape shape, int rank) {
  shape.insert(shape.begin(), std::max(rank - Rank(shape), 0), 1);
  return shape;
}

struct TileParams {
  Shape reps;

  void Declare(Fields& fields) {
    fields.Required("reps", reps, "How many copies along each of the last axes.");
  }
  void Check() const {
    for (const int64_t count : reps) RequireBetween("reps", count, 0);
  }
};

Shape TiledShape(const NodeFacts& facts) {
  const Shape reps = WithRank(facts.params<TileParams>().reps, Rank(facts.shape(0)));
  Shape shape = WithRank(facts.shape(0), Rank(reps));
  for (int axis = 0; axis < Rank(shape); ++axis) shape[axis] = Times(shape[axis], reps[axis]);
  return shape;
}

struct RepeatParams {
  int64_t repeats = 1;
  std::optional<int64_t> axis;

  void Declare(Fields& fields) {
    fields.Required("repeats", repeats, "How many times each element comes.");
    fields.Optional("axis", axis, "The axis to repeat along. None flattens the data first.");
  }
  void Check() const { RequireBetween("repeats", repeats, 0); }
};

Shape RepeatedShape(const NodeFacts& facts) {
  const auto& params = facts.params<RepeatParams>();
  Shape shape = params.axis ? facts.shape(0) : Shape{NumElements(facts.shape(0))};
  int64_t& dim = shape[NormalizeAxis(params.axis.value_or(0), Rank(shape))];
  dim = Times(dim, params.repeats);
  return shape;
}

KernelCandidate RepeatCandidate(const PrepareContext& context) {
  const auto& params = context.params<RepeatParams>();
  Walk walk = Walk::Over(context.shape(0), InputStrides(context));
  if (!params.axis) {
    std::vector<Walk::Loop> flattened;
    for (const auto& loops : walk.axes) flattened.push_back(loops[0]);
    walk.axes = {flattened};
  }
  const int axis = NormalizeAxis(params.axis.value_or(0), Rank(context.output_shape()));
  walk.axes[axis].push_back({params.repeats, 0});
  return CopyCandidate(context, walk, KeptLayout(context));
}

void Stretch(Shape& shape, int axis, int64_t length) {
  const int64_t dim = shape[axis];
  OCTAVO_REQUIRE(dim == 1 || Unify({dim}, {length}), "axis ", axis, ", of length ", dim,
                 ", does not broadcast to ", length);
  if (dim == 1 || length != kUnknownDim) shape[axis] = length;
}

struct BroadcastToParams {
  Shape shape;

  void Declare(Fields& fields) {
    fields.Required("shape", shape, "The output's shape. 0 keeps a dimension.");
  }
};

Shape BroadcastToShape(const NodeFacts& facts) {
  const Shape& target = facts.params<BroadcastToParams>().shape;
  Shape shape = WithRank(facts.shape(0), Rank(target));
  RequireRank(shape, Rank(target));
  for (int axis = 0; axis < Rank(shape); ++axis) {
    RequireBetween("an entry of shape", target[axis], 0);
    if (target[axis] > 0) Stretch(shape, axis, target[axis]);
  }
  return shape;
}

struct BroadcastAxisParams {
  Shape axis;
  Shape size;

  void Declare(Fields& fields) {
    fields.Optional("axis", axis, "The axes to stretch.");
    fields.Optional("size", size, "The new length of each.");
  }
  void Check() const {
    OCTAVO_REQUIRE(axis.size() == size.size(), "axis and size need as many entries");
    for (const int64_t length : size) RequireBetween("size", length, 0);
  }
};

Shape BroadcastAxisShape(const NodeFacts& facts) {
  const auto& params = facts.params<BroadcastAxisParams>();
  Shape shape = facts.shape(0);
  for (size_t i = 0; i < params.axis.size(); ++i) {
    Stretch(shape, NormalizeAxis(params.axis[i], Rank(shape)), params.size[i]);
  }
  return shape;
}

struct BroadcastLikeParams {
  Shape lhs_axes;
  Shape rhs_axes;

  void Declare(Fields& fields) {
    fields.Optional("lhs_axes", lhs_axes, "The axes to stretch. Empty stretches all.");
    fields.Optional("rhs_axes", rhs_axes, "The axis of rhs that gives the length of each.");
  }
  void Check() const {
    OCTAVO_REQUIRE(lhs_axes.size() == rhs_axes.size(),
                   "lhs_axes and rhs_axes need as many entries");
  }
};

Shape BroadcastLikeShape(const NodeFacts& facts) {
  const auto& params = facts.params<BroadcastLikeParams>();
  const Shape& like = facts.shape(1);
  Shape shape = facts.shape(0);
  if (params.lhs_axes.empty()) {
    shape = WithRank(shape, Rank(like));
    RequireRank(shape, Rank(like));
    for (int axis = 0; axis < Rank(shape); ++axis) Stretch(shape, axis, like[axis]);
  }
  for (size_t i = 0; i < params.lhs_axes.size(); ++i) {
    Stretch(shape, NormalizeAxis(params.lhs_axes[i], Rank(shape)),
            like[NormalizeAxis(params.rhs_axes[i], Rank(like))]);
  }
  return shape;
}

}  // namespace

void TransposeParams::Declare(Fields& fields) {
  fields.Optional("axes", axes, "The input axis that each output axis is. Empty reverses them.");
}

std::vector<int> Permutation(const TransposeParams& params, int rank) {
  std::vector<int> permutation(rank);
  std::iota(permutation.rbegin(), permutation.rend(), 0);
  if (params.axes.empty()) return permutation;
  OCTAVO_REQUIRE(Rank(params.axes) == rank, "axes has ", params.axes.size(),
                 " entries, but the data has rank ", rank);
  AxisFlags(params.axes, rank);
  for (int i = 0; i < rank; ++i) permutation[i] = NormalizeAxis(params.axes[i], rank);
  return permutation;
}

KernelCandidate TileCandidate(const PrepareContext& context) {
  const Shape& output = context.output_shape();
  const Shape input = WithRank(context.shape(0), Rank(output));
  const Shape strides = BroadcastStrides(context.shape(0), context.layout(0), Rank(output));
  Walk walk;
  for (int axis = 0; axis < Rank(output); ++axis) {
    walk.axes.push_back({{output[axis] / input[axis], 0}, {input[axis], strides[axis]}});
  }
  return CopyCandidate(context, walk, PrevailingLayout(context, 1));
}

std::vector<AxisLink> TileAxes(const NodeFacts& facts) {
  const Shape& input = facts.shape(0);
  const Shape& output = facts.output_shape();
  std::vector<AxisLink> links;
  for (int axis = 0; axis < Rank(output); ++axis) {
    const int own = axis - (Rank(output) - Rank(input));
    if (own >= 0 && input[own] == output[axis] && input[own] != kUnknownDim) {
      links.push_back({0, axis, {own}, /*passes_scale=*/true});
    } else if (own < 0 || input[own] == 1) {
      links.push_back({0, axis});
    }
  }
  return links;
}

void RegisterRearrangeOperators(Registry& registry) {
  AddTranspose(registry,
               {.name = "transpose",
                .doc = "The data with its axes in another order.",
                .parameters = ParametersOf<TransposeParams>()},
               [](const NodeFacts& facts) {
                 return Permutation(facts.params<TransposeParams>(), Rank(facts.shape(0)));
               });
  AddTranspose(registry,
               {.name = "SwapAxis",
                .aliases = {"swapaxes"},
                .doc = "The data with two axes exchanged.",
                .parameters = ParametersOf<SwapAxisParams>()},
               SwappedAxes);
  AddMove(registry,
          {.name = "reverse",
           .aliases = {"flip"},
           .doc = "The data with some axes in reverse order.",
           .parameters = ParametersOf<ReverseParams>(),
           .axes =
               [](const NodeFacts& facts) {
                 return PassingScale(AxesBeside(facts, facts.params<ReverseParams>().axis));
               },
           .movement = Moves<Movement::kRearrange>},
          ReversedShape, ReverseCandidate);
  AddMove(registry,
          {.name = "depth_to_space",
           .doc = "output[n, c, y*b + i, x*b + j] = data[n, (i*b + j)*C + c, y, x], for C output "
                  "channels.",
           .parameters = ParametersOf<BlockParams>(),
           .axes = FirstAxisOnly,
           .movement = Moves<Movement::kRearrange>},
          DepthToSpaceShape, DepthToSpaceCandidate);
  AddMove(registry,
          {.name = "space_to_depth",
           .doc = "The inverse of depth_to_space.",
           .parameters = ParametersOf<BlockParams>(),
           .axes = FirstAxisOnly,
           .movement = Moves<Movement::kRearrange>},
          SpaceToDepthShape, SpaceToDepthCandidate);
  AddMove(registry,
          {.name = "tile",
           .doc = "Copies of the whole data, side by side.",
           .parameters = ParametersOf<TileParams>(),
           .axes = TileAxes,
           .movement = Moves<Movement::kSelect>},
          TiledShape, TileCandidate);
  AddMove(registry,
          {.name = "repeat",
           .doc = "Each element, several times in a row.",
           .parameters = ParametersOf<RepeatParams>(),
           .axes =
               [](const NodeFacts& facts) {
                 const std::optional<int64_t> axis = facts.params<RepeatParams>().axis;
                 return axis ? PassingScale(AxesBeside(facts, {*axis})) : std::vector<AxisLink>();
               },
           .movement = Moves<Movement::kSelect>},
          RepeatedShape, RepeatCandidate);
  AddMove(registry,
          {.name = "broadcast_to",
           .doc = "The data, with axes of length 1 stretched to a given shape.",
           .parameters = ParametersOf<BroadcastToParams>(),
           .axes = TileAxes,
           .movement = Moves<Movement::kSelect>},
          BroadcastToShape, TileCandidate);
  AddMove(registry,
          {.name = "broadcast_axis",
           .aliases = {"broadcast_axes"},
           .doc = "The data, with some axes of length 1 stretched.",
           .parameters = ParametersOf<BroadcastAxisParams>(),
           .axes = TileAxes,
           .movement = Moves<Movement::kSelect>},
          BroadcastAxisShape, TileCandidate);
  AddMove(registry,
          {.name = "broadcast_like",
           .doc = "lhs, with axes of length 1 stretched to the shape of rhs.",
           .parameters = ParametersOf<BroadcastLikeParams>(),
           .inputs = {{"lhs"}, {"rhs"}},
           .axes =
               [](const NodeFacts& facts) {
                 return facts.params<BroadcastLikeParams>().lhs_axes.empty()
                            ? BroadcastAxes(facts)
                            : WithOtherInputs(TileAxes(facts), facts);
               },
           .movement = Moves<Movement::kSelect>},
          BroadcastLikeShape, TileCandidate);
}

}  // namespace octavo
