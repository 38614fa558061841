#include "formats/onnx/import/computed_axes.h"

#include <numeric>

#include "core/limits.h"
#include "core/shape.h"

namespace octavo::onnx_io {
namespace {

Term IntegerList(NodeImport& in, const Value& value) {
  return TermOf(in, in.Cast(value, DType::kInt64)).Reshape({-1});
}

/// How many axes input 1 lists, on which the output's rank depends.
int CountOfAxes(const NodeImport& in) {
  const int64_t count = NumElements(in.DeclaredShape(in.Input(1)));
  OCTAVO_REQUIRE(count > 0 && count <= kMaxRank,
                 "axes must be a constant, or a short list of a fixed length");
  return static_cast<int>(count);
}

/// For each of `rank` axes, 1 if input 1 lists it and 0 if not.
Term ListedFlags(NodeImport& in, int rank) {
  const Term axes = IntegerList(in, in.Input(1));
  return AtAxes(axes.List(Shape(rank, 0)), axes, axes.Apply("ones_like"));
}

/// The first `count` axes whose flag is 0.
Term UnflaggedAxes(const Term& flags, int count) {
  OCTAVO_REQUIRE(count >= 0, "it lists more axes than the data has");
  if (count == 0) return flags.List({});
  return flags.Apply("topk", {},
                     {{"k", FormatAttribute(count)}, {"is_ascend", "True"}, {"dtype", "int64"}});
}

/// Of the entries whose flag is set, as a list of one.
Term FlaggedProduct(const Term& flags, const Term& list) {
  return flags.Where(list, list.List({1})).Reduce("prod", {0}, true);
}

/// (before, axis, after) for the dimensions `sizes` at the positions `places`.
Term SizesAround(const Term& sizes, const Term& places, const Term& axis) {
  return Concatenated({FlaggedProduct(places.Is("lesser", axis), sizes),
                       FlaggedProduct(places.Is("equal", axis), sizes),
                       FlaggedProduct(places.Is("greater", axis), sizes)},
                      0);
}

Term AllAxes(const Term& any, int rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return any.List(axes);
}

}  // namespace

bool IsComputed(const NodeImport& in, size_t input) {
  return in.Has(input) && ConstantOf(in.Input(input)) == nullptr;
}

Term AtAxes(const Term& defaults, const Term& axes, const Term& entries) {
  return defaults.Apply("onnx_ScatterElements", {axes, entries});
}

Value ReduceComputedAxes(NodeImport& in, const std::string& op, const Value& data, bool keep) {
  const int rank = in.RankOf(data);
  if (rank == 0) return data;
  Term result = TermOf(in, data);
  const Term sizes = result.Dimensions();
  const Term one = sizes.List({1});
  Term flags = ListedFlags(in, rank);
  if (in.Int("noop_with_empty_axes", 0) == 0) {
    flags = flags + flags.Reduce("sum", {0}, true).Is("equal", 0);
  }
  const Term places = AllAxes(sizes, rank);
  const Term kept = flags.Where(one, sizes);
  const Term reduced = flags.Where(sizes, one);
  // Each axis in turn is reduced over its whole length, or over a length of 1.
  for (int axis = 0; axis < rank; ++axis) {
    const Term view =
        Concatenated({FlaggedProduct(places.Is("lesser_equal", axis), kept), reduced.At(0, axis),
                      FlaggedProduct(places.Is("greater", axis), sizes)},
                     0);
    result = result.ReshapeTo(view).Reduce(op == "mean" ? "sum" : op, {1});
  }
  if (op == "mean") result = result / reduced.Reduce("prod", {0}).Cast(in.TypeOf(data));
  return result.ReshapeTo(keep ? kept
                               : sizes.Take(0, UnflaggedAxes(flags, rank - CountOfAxes(in))));
}

Value SqueezeComputedAxes(NodeImport& in) {
  const Term x = InputTerm(in, 0);
  const int rank = in.RankOf(x);
  return x.ReshapeTo(
      x.Dimensions().Take(0, UnflaggedAxes(ListedFlags(in, rank), rank - CountOfAxes(in))));
}

Value UnsqueezeComputedAxes(NodeImport& in) {
  const Term x = InputTerm(in, 0);
  const int rank = in.RankOf(x) + CountOfAxes(in);
  return x.ReshapeTo(AtAxes(x.List(Shape(rank, 1)),
                            UnflaggedAxes(ListedFlags(in, rank), in.RankOf(x)), x.Dimensions()));
}

Value SliceComputedAxes(NodeImport& in) {
  Term x = InputTerm(in, 0);
  const int rank = in.RankOf(x);
  const Term sizes = x.Dimensions();
  const Term axes =
      in.Has(3) ? IntegerList(in, in.Input(3)) : IntegerList(in, in.Input(1)).Indices(0);
  const auto spread = [&](size_t input, const Term& defaults) {
    return in.Has(input) ? AtAxes(defaults, axes, IntegerList(in, in.Input(input))) : defaults;
  };
  const Term zeros = x.List(Shape(rank, 0));
  const Term steps = spread(4, zeros + 1);
  const Term backwards = steps.Is("lesser", 0);
  const auto bounded = [&](const Term& bound, const Term& lowest) {
    return (bound + bound.Is("lesser", 0) * sizes)
        .Apply("broadcast_maximum", {lowest})
        .Apply("broadcast_minimum", {sizes - backwards});
  };
  const Term starts = bounded(spread(1, zeros), zeros);
  const Term ends = bounded(spread(2, sizes), zeros - backwards);
  for (int axis = 0; axis < rank; ++axis) {
    const auto own = [&](const Term& list) { return list.At(0, axis).Reshape({}); };
    x = x.Take(axis, own(starts).Apply("onnx_Range", {own(ends), own(steps)}));
  }
  return x;
}

Value AlongComputedAxis(NodeImport& in, const Value& data, const Value& axis,
                        const std::function<Term(const Term&)>& work, int whole) {
  const Term x = TermOf(in, data);
  const int rank = in.RankOf(data);
  OCTAVO_REQUIRE(rank > whole, "the shape ", in.DeclaredShape(data), " has no axis to work along");
  const Term chosen = AllAxes(x, rank).Take(0, IntegerList(in, axis).Reshape({1}));
  const Term sizes = x.Dimensions().Slice(0, 0, rank - whole);
  const auto followed_by_rest = [&](const Term& list, const Term& source) {
    return whole == 0 ? list : Concatenated({list, source.Dimensions().Slice(0, -whole)}, 0);
  };
  const Term result =
      work(x.ReshapeTo(followed_by_rest(SizesAround(sizes, AllAxes(x, rank - whole), chosen), x)));
  return result.ReshapeTo(followed_by_rest(AtAxes(sizes, chosen, result.Extent(1)), result));
}

}  // namespace octavo::onnx_io
