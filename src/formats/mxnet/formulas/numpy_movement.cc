// NumPy mode: reshaping, joining, padding and picking.

#include <algorithm>

#include "core/limits.h"
#include "core/shape.h"
#include "formats/mxnet/formulas/file_call.h"
#include "operator/tensor/dims.h"

namespace octavo::mxnet_io {
namespace {

Term ReshapedTo(const Term& x, const Shape& sizes) {
  return std::ranges::count(sizes, 0) > 0 ? x.ReshapeTo(x.List(sizes)) : x.Reshape(sizes);
}

void RequireRowMajor(FileCall& call) {
  OCTAVO_REQUIRE(call.Get<std::string>("order", "C") == "C", "only the order C is supported");
}

/// Its codes are -2 to copy a length, -3 to drop a 1, -4 to copy the rest, -5 to merge and -6 to
/// split.
Terms CodedReshape(FileCall& call) {
  RequireRowMajor(call);
  auto given = call.Get<Shape>("newshape");
  if (std::ranges::all_of(given, [](int64_t code) { return code >= -1; })) {
    call.Get("reverse", false);
    return {ReshapedTo(call.In(), given)};
  }
  const bool reverse = call.Get("reverse", false);
  if (reverse) std::ranges::reverse(given);
  static const std::map<int64_t, int64_t> kClassic = {{-2, 0}, {-4, -2}, {-5, -3}, {-6, -4}};
  Shape codes;
  Shape dropped;
  int64_t axis = 0;
  for (const int64_t code : given) {
    OCTAVO_REQUIRE(code >= -6 && code != 0, "newshape cannot hold ", code, " beside other codes");
    if (code == -3) {
      dropped.push_back(reverse ? -1 - axis : axis);
    } else {
      codes.push_back(kClassic.contains(code) ? kClassic.at(code) : code);
    }
    // The two entries after a split share its axis.
    axis += code == -5 ? 2 : code == -6 ? -1 : 1;
  }
  const bool only_drops =
      !codes.empty() && codes.back() == -2 && std::ranges::count(codes, 0) + 1 == std::ssize(codes);
  if (reverse) std::ranges::reverse(codes);
  Term x = call.In();
  if (!dropped.empty()) {
    x = x.Apply("squeeze", {}, {{"axis", FormatAttribute(dropped)}, {"allow_scalar", "True"}});
  }
  if (only_drops) return {x};
  return {x.Apply("Reshape", {},
                  {{"shape", FormatAttribute(codes)}, {"reverse", FormatAttribute(reverse)}})};
}

Terms MoveAxes(FileCall& call) {
  auto from = call.Get<Shape>("source");
  auto to = call.Get<Shape>("destination");
  OCTAVO_REQUIRE(from.size() == to.size(), "source and destination differ in length");
  const std::optional<int> rank = call.RankOf(call.In());
  if (!rank && from.size() == 1) return {MovedAxis(call.In(), from[0], to[0])};
  OCTAVO_REQUIRE(rank, "to move several axes, the model's inputs must declare their shapes");
  Shape order(*rank, -1);
  std::vector<bool> is_placed = AxisFlags(from, *rank);
  AxisFlags(to, *rank);
  for (size_t i = 0; i < from.size(); ++i)
    order[NormalizeAxis(to[i], *rank)] = NormalizeAxis(from[i], *rank);
  int64_t next = 0;
  for (int64_t& source : order) {
    if (source >= 0) continue;
    while (is_placed[next]) ++next;
    source = next++;
  }
  return {call.In().Transpose(order)};
}

/// With 1s before its shape, up to that rank.
Term AtLeast(const Term& x, int rank) { return x.ExpandTo(x.List(Shape(rank, 1))); }

/// A vector is a row, and a new axis follows the first two.
Term AtLeastThree(const Term& x) {
  const Term matrix = AtLeast(x, 2);
  const Term lengths = Concatenated({matrix.Dimensions(), x.List({1})}, 0);
  return matrix.ReshapeTo(lengths.Take(0, AtLeast(x, 3).Dimensions().Indices(0)));
}

/// A vector becomes a column.
Term AsColumns(const Term& x) {
  const Term lengths = Concatenated({AtLeast(x, 1).Dimensions(), x.List({1})}, 0);
  return x.ReshapeTo(lengths.Take(0, AtLeast(x, 2).Dimensions().Indices(0)));
}

FileFormula Joining(Term (*prepare)(const Term&), int64_t axis) {
  return [=](FileCall& call) {
    call.Find<int64_t>("dim");
    Terms parts = call.Promoted(call.inputs());
    for (Term& part : parts) part = prepare(part);
    return Terms{Concatenated(parts, axis)};
  };
}

Terms Concatenate(FileCall& call) {
  const auto axis = call.Get("axis", call.Get<std::optional<int64_t>>("dim", 0));
  Terms parts = call.Promoted(call.inputs());
  for (Term& part : parts) part = axis ? part : part.Reshape({-1});
  return {Concatenated(parts, axis.value_or(0))};
}

/// Vectors are joined end to end, and the others along axis 1.
Terms SideBySide(FileCall& call) {
  Terms parts = call.Promoted(call.inputs());
  const Term first = AtLeast(parts[0], 1);
  for (Term& part : parts) part = AtLeast(part, 2);
  const Term joined = Concatenated(parts, 1);
  const Term kept = first.Dimensions().Indices(0) - first.Dimensions().Dimensions();
  return {joined.ReshapeTo(joined.Dimensions().Take(0, kept))};
}

/// A function of the data that takes one axis, or else works on all elements as one row.
Term AlongAxisOrAll(const Term& x, const std::optional<Shape>& axes,
                    const std::function<Term(const Term&, size_t, int64_t)>& move) {
  if (!axes) return move(x.Reshape({-1}), 0, 0).Apply("reshape_like", {x});
  Term moved = x;
  for (size_t i = 0; i < axes->size(); ++i) moved = move(moved, i, (*axes)[i]);
  return moved;
}

Term Flipped(const Term& x, int64_t axis) { return x.Apply("reverse", {}, {{"axis", Cat(axis)}}); }

Terms Roll(FileCall& call) {
  const auto shifts = call.Get<Shape>("shift");
  const std::optional<Shape> axes = call.Find<Shape>("axis");
  OCTAVO_REQUIRE(shifts.size() == 1 || (axes && axes->size() == shifts.size()),
                 "shift needs one entry, or one for each axis");
  return {AlongAxisOrAll(call.In(), axes, [&](const Term& x, size_t i, int64_t axis) {
    const Term places = x.Indices(axis) - x.List({shifts[i % shifts.size()]});
    return x.Take(axis, places.Apply("broadcast_mod", {x.Extent(axis)}));
  })};
}

Terms QuarterTurns(FileCall& call) {
  const Shape axes = call.Find<Shape>("axes").value_or(Shape{0, 1});
  OCTAVO_REQUIRE(axes.size() == 2, "axes needs two entries");
  Term x = call.In();
  for (int64_t turns = (call.Get<int64_t>("k", 1) % 4 + 4) % 4; turns > 0; --turns) {
    x = Swapped(Flipped(x, axes[1]), axes[0], axes[1]);
  }
  return {x};
}

Terms Pad(FileCall& call) {
  auto text = call.Get<std::string>("pad_width");
  std::erase_if(text,
                [](char c) { return std::string_view("()[] ").find(c) != std::string::npos; });
  const auto widths = ParseAttribute<Shape>("(" + text + ")");
  OCTAVO_REQUIRE(widths.size() % 2 == 0, "pad_width needs two entries for each axis");
  const auto mode = call.Get<std::string>("mode", "constant");
  const auto value = call.Get<double>("constant_value", 0);
  OCTAVO_REQUIRE(call.Get<std::string>("reflect_type", "even") == "even",
                 "reflect_type must be even");
  const int rank = Rank(widths) / 2;
  Term x = call.WithRank(call.In(), rank, rank, "pad_width needs two entries for each axis");
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Shape ends = {widths[2 * axis], widths[2 * axis + 1]};
    if (ends == Shape{0, 0}) continue;
    if (mode == "symmetric") {
      const Term length = x.Extent(axis);
      const Term place = ((length + x.List(ends).Reduce("sum", {})).Count() - x.List({ends[0]}))
                             .Apply("broadcast_mod", {length * 2});
      x = x.Take(axis, place.Apply("broadcast_minimum", {length * 2 - 1 - place}));
    } else if (mode == "maximum" || mode == "minimum") {
      const Term extreme = x.Reduce(mode.substr(0, 3), {axis}, true);
      const auto border = [&](int64_t width) {
        return extreme.Take(axis, x.List({width}).Count() * 0);
      };
      x = Concatenated({border(ends[0]), x, border(ends[1])}, axis);
    } else {
      x = x.Apply(
          "onnx_Pad", {x.List(ends)},
          {{"mode", mode}, {"axes", Cat(axis)}, {"constant_value", FormatAttribute(value)}});
    }
  }
  return {x};
}

Terms LowerTriangle(FileCall& call) {
  // A vector stands for each row of a square.
  const Term& x = call.In();
  const Term rows = Concatenated({x.Extent(-1), x.Dimensions()}, 0).At(0, -2).Count();
  const Term offset = x.Indices(-1) - rows.Unsqueeze(1);
  return {offset.Is("lesser_equal", x.List({call.Get<int64_t>("k", 0)}))
              .Where(x, x.Number(0, call.TypeOf(x)))};
}

/// The diagonal becomes the last axis.
Term Diagonal(FileCall& call) {
  const auto offset = call.Get<int64_t>("offset", 0);
  const auto rows = call.Get<int64_t>("axis1", 0);
  const auto columns = call.Get<int64_t>("axis2", 1);
  OCTAVO_REQUIRE((rows < 0) == (columns < 0) && rows != columns,
                 "axis1 and axis2 must differ, and count from the same end");
  RequireBetween("offset", offset, -kMaxElements, kMaxElements);
  const Term x = call.In().Slice(offset > 0 ? columns : rows, std::abs(offset));
  const Term steps = x.Extent(rows).Apply("broadcast_minimum", {x.Extent(columns)}).Count();
  const Term matrices =
      MovedAxis(MovedAxis(x, rows, -1), columns > rows ? columns - 1 : columns, -1);
  const Term flat = matrices.Apply("Reshape", {}, {{"shape", "(-2, -3)"}, {"reverse", "True"}});
  return flat.Take(-1, steps * (x.Extent(columns) + 1));
}

FileFormula SplitAlong(int64_t axis) {
  return [axis](FileCall& call) {
    Attributes attributes = call.AllAttributes();
    attributes["axis"] = Cat(axis);
    return call.In().ApplyAll("_split_v2", {}, attributes);
  };
}

}  // namespace

void AddMovementFormulas(FileFormulas& formulas) {
  formulas["_np_reshape"] = [](FileCall& call) {
    RequireRowMajor(call);
    return Terms{ReshapedTo(call.In(), call.Get<Shape>("newshape"))};
  };
  formulas["_npx_reshape"] = formulas["_npi_reshape"] = CodedReshape;
  formulas["_np_transpose"] = formulas["_npi_transpose"] = [](FileCall& call) {
    return Terms{call.In().Transpose(call.Find<Shape>("axes").value_or(Shape()))};
  };
  formulas["_np_squeeze"] = [](FileCall& call) {
    const std::string axes = FormatAttribute(call.Find<Shape>("axis"));
    return Terms{call.In().Apply("squeeze", {}, {{"axis", axes}, {"allow_scalar", "True"}})};
  };
  formulas["_np_moveaxis"] = MoveAxes;
  formulas["_npi_broadcast_to"] = [](FileCall& call) {
    // -2 keeps a length.
    auto shape = call.Get<Shape>("shape");
    std::ranges::replace(shape, -2, 1);
    return Terms{call.In().ExpandTo(call.In().List(shape))};
  };
  for (const int rank : {1, 2, 3}) {
    formulas[Cat("_np_atleast_", rank, 'd')] = [rank](FileCall& call) {
      Terms results = call.inputs();
      for (Term& x : results) x = rank == 3 ? AtLeastThree(x) : AtLeast(x, rank);
      return results;
    };
  }

  formulas["_npi_concatenate"] = Concatenate;
  formulas["_npi_stack"] = SameAs("stack");
  formulas["_npi_hstack"] = SideBySide;
  formulas["_npi_vstack"] = Joining([](const Term& x) { return AtLeast(x, 2); }, 0);
  formulas["_npi_dstack"] = Joining(AtLeastThree, 2);
  formulas["_npi_column_stack"] = Joining(AsColumns, 1);
  formulas["_npi_hsplit"] = SplitAlong(1);
  formulas["_npi_dsplit"] = SplitAlong(2);

  formulas["_npi_flip"] = [](FileCall& call) {
    return Terms{
        AlongAxisOrAll(call.In(), call.Find<Shape>("axis"),
                       [](const Term& x, size_t, int64_t axis) { return Flipped(x, axis); })};
  };
  formulas["_np_roll"] = Roll;
  formulas["_npi_rot90"] = QuarterTurns;
  formulas["_npi_pad"] = Pad;
  formulas["_npi_tril"] = LowerTriangle;
  formulas["_np_diagonal"] = [](FileCall& call) { return Terms{Diagonal(call)}; };
  formulas["_np_trace"] = [](FileCall& call) { return Terms{Diagonal(call).Reduce("sum", {-1})}; };
  formulas["_npx_nonzero"] = [](FileCall& call) {
    return Terms{call.In().Apply("onnx_NonZero").Transpose({1, 0})};
  };
  formulas["_contrib_boolean_mask"] = [](FileCall& call) {
    return Terms{call.In().Take(call.Get<int64_t>("axis", 0),
                                call.In(1).Apply("onnx_NonZero").Reshape({-1}))};
  };
}

}  // namespace octavo::mxnet_io
