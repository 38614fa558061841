// Operators that rearrange, pick or repeat elements.

#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "operator/tensor/pad.h"
#include "operator/tensor/rearrange.h"
#include "operator/tensor/slice.h"

namespace octavo::onnx_io {
namespace {

Name Slice(NodeExport& out, const Name& starts, const Name& ends, const Shape& axes,
           const Shape& steps = {}) {
  return out.Emit("Slice",
                  {out.In(), starts, ends, out.Ints(axes), steps.empty() ? "" : out.Ints(steps)});
}

Names PythonSlice(NodeExport& out) {
  const auto& params = out.node().params<SliceParams>();
  Shape starts;
  Shape ends;
  Shape axes;
  Shape steps;
  for (size_t axis = 0; axis < params.begin.size(); ++axis) {
    const int64_t step = axis < params.step.size() ? params.step[axis].value_or(1) : 1;
    if (!params.begin[axis] && !params.end[axis] && step == 1) continue;
    starts.push_back(params.begin[axis].value_or(step > 0 ? 0 : -1));
    ends.push_back(params.end[axis].value_or(step > 0 ? INT64_MAX : INT64_MIN));
    axes.push_back(static_cast<int64_t>(axis));
    steps.push_back(step);
  }
  return {axes.empty() ? out.In() : Slice(out, out.Ints(starts), out.Ints(ends), axes, steps)};
}

Names SliceAxis(NodeExport& out) {
  const auto& params = out.node().params<SliceAxisParams>();
  return {Slice(out, out.Ints({params.begin}), out.Ints({params.end.value_or(INT64_MAX)}),
                {params.axis})};
}

Names SliceLike(NodeExport& out) {
  auto axes = out.Parameter<Shape>("axes");
  if (axes.empty()) {
    axes.resize(out.RankOf(0));
    std::iota(axes.begin(), axes.end(), 0);
  }
  Names ends;
  for (const int64_t axis : axes)
    ends.push_back(out.Dimension(1, NormalizeAxis(axis, out.RankOf(0))));
  return {Slice(out, out.Ints(Shape(axes.size(), 0)), out.Join(ends), axes)};
}

Names Crop(NodeExport& out) {
  const Name sizes = out.node().inputs().size() == 1 ? out.Ints(out.Parameter<Shape>("h_w"))
                                                     : out.Dimensions(1, 2, 4);
  const Name starts =
      out.Parameter<bool>("center_crop")
          ? out.Emit("Div", {out.Emit("Sub", {out.Dimensions(0, 2, 4), sizes}), out.Ints({2})})
          : out.Ints(out.Parameter<Shape>("offset"));
  return {Slice(out, starts, out.Emit("Add", {starts, sizes}), {2, 3})};
}

Names Reverse(NodeExport& out) {
  const auto axes = out.Parameter<Shape>("axis");
  const Shape backwards(axes.size(), -1);
  return {
      Slice(out, out.Ints(backwards), out.Ints(Shape(axes.size(), INT64_MIN)), axes, backwards)};
}

/// The length of each part, as a list.
Name PartLengths(NodeExport& out, int64_t axis) {
  const int64_t parts = out.node().num_outputs();
  Shape lengths;
  for (int i = 0; i < parts; ++i) {
    lengths.push_back(out.Parameter<bool>("squeeze_axis") ? 1 : out.facts().output_shape(i)[axis]);
  }
  if (IsKnown(lengths)) return out.Ints(lengths);
  const Name extent = out.Dimension(0, axis);
  if (out.node().Is("_split_v2") && out.Parameter<int64_t>("sections") == 0) {
    lengths.pop_back();
    const Name rest = out.Emit("Sub", {extent, out.Ints({out.Parameter<Shape>("indices").back()})});
    return out.Join({out.Ints(lengths), rest});
  }
  // Part i has (extent + parts - 1 - i) / parts.
  std::iota(lengths.rbegin(), lengths.rend(), 0);
  return out.Emit("Div", {out.Emit("Add", {extent, out.Ints(lengths)}), out.Ints({parts})});
}

Names Split(NodeExport& out) {
  const int64_t axis = out.Axis("axis");
  Names parts = out.EmitAll("Split", {out.In(), PartLengths(out, axis)}, {{"axis", axis}},
                            out.node().num_outputs());
  if (out.Parameter<bool>("squeeze_axis") && out.RankOf(0) > 1) {
    for (Name& part : parts) part = out.Emit("Squeeze", {part, out.Ints({axis})});
  }
  return parts;
}

Names Concat(NodeExport& out, const Names& inputs, int64_t axis) {
  const Name joined = out.Emit("Concat", inputs, {{"axis", axis}});
  const std::optional<Grid> grid = out.GridOf(inputs.front());
  const auto shares_grid = [&](const Name& input) { return out.GridOf(input) == grid; };
  return {grid && std::ranges::all_of(inputs, shares_grid) ? out.Round(joined, *grid) : joined};
}

Names Stack(NodeExport& out) {
  const auto axis = out.Parameter<int64_t>("axis");
  Names inputs = out.AllInputs();
  for (Name& input : inputs) input = out.Emit("Unsqueeze", {input, out.Ints({axis})});
  return Concat(out, inputs, axis);
}

Names Pad(NodeExport& out, const Name& pads, const Name& axes = "") {
  const auto fill = out.Parameter<double>("constant_value");
  const Name padded =
      out.Emit("Pad", {out.In(), pads, out.Scalar(fill), axes}, {{"mode", out.Text("mode")}});
  const std::optional<Grid> grid = out.GridOf(out.In());
  return {grid && fill == 0 ? out.Round(padded, *grid) : padded};
}

Names FixedPad(NodeExport& out) {
  const Shape& widths = out.node().params<PadParams>().pad_width;
  Shape pads;
  for (const size_t side : {0, 1}) {
    for (size_t i = side; i < widths.size(); i += 2) pads.push_back(widths[i]);
  }
  return Pad(out, out.Ints(pads));
}

Names Transpose(NodeExport& out) {
  const std::vector<int> axes = Permutation(out.node().params<TransposeParams>(), out.RankOf(0));
  return {out.Transpose(out.In(), {axes.begin(), axes.end()})};
}

Names SwapAxes(NodeExport& out) {
  Shape axes(out.RankOf(0));
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[out.Axis("dim1")], axes[out.Axis("dim2")]);
  return {out.Transpose(out.In(), axes)};
}

Names Tile(NodeExport& out) {
  auto repeats = out.Parameter<Shape>("reps");
  repeats.insert(repeats.begin(), std::max(out.RankOf(0) - Rank(repeats), 0), 1);
  Shape added(Rank(repeats) - out.RankOf(0));
  std::iota(added.begin(), added.end(), 0);
  const Name x = added.empty() ? out.In() : out.Emit("Unsqueeze", {out.In(), out.Ints(added)});
  return {out.Emit("Tile", {x, out.Ints(repeats)})};
}

Names Repeat(NodeExport& out) {
  const bool flattens = !out.Parameter<std::optional<int64_t>>("axis");
  const int64_t axis = flattens ? 0 : out.Axis("axis");
  const int rank = flattens ? 1 : out.RankOf(0);
  Shape repeats(rank + 1, 1);
  repeats[axis + 1] = out.Parameter<int64_t>("repeats");
  const Name x = flattens ? out.Reshape(out.In(), {-1}) : out.In();
  const Name tiled =
      out.Emit("Tile", {out.Emit("Unsqueeze", {x, out.Ints({axis + 1})}), out.Ints(repeats)});
  if (flattens) return {out.Reshape(tiled, {-1})};
  Shape factors(rank, 1);
  factors[axis] = repeats[axis + 1];
  return {
      out.ReshapeToSizes(tiled, out.Emit("Mul", {out.Dimensions(0, 0, rank), out.Ints(factors)}))};
}

/// An input as int64 indices into an axis of another, under one of the modes of `take`.
Name Indices(NodeExport& out, int input, int64_t axis, const std::string& mode) {
  Name indices = out.Cast(out.In(input), out.facts().dtype(input), DType::kInt64);
  if (mode == "raise") return indices;
  const Name length = out.Reshape(out.Dimension(1 - input, axis), {});
  if (mode == "wrap") return out.Emit("Mod", {indices, length});
  const Name last = out.Emit("Sub", {length, out.Scalar(1, DType::kInt64)});
  return out.Emit("Min", {out.Emit("Max", {indices, out.Scalar(0, DType::kInt64)}), last});
}

Names Take(NodeExport& out) {
  const int64_t axis = out.Axis("axis");
  return {
      out.Emit("Gather", {out.In(), Indices(out, 1, axis, out.Text("mode"))}, {{"axis", axis}})};
}

Names Pick(NodeExport& out) {
  const int64_t axis = out.Axis("axis");
  Name indices = Indices(out, 1, axis, out.Text("mode"));
  if (out.RankOf(1) < out.RankOf(0)) indices = out.Emit("Unsqueeze", {indices, out.Ints({axis})});
  const Name picked = out.Emit("GatherElements", {out.In(), indices}, {{"axis", axis}});
  if (Rank(out.facts().output_shape()) == out.RankOf(0)) return {picked};
  return {out.Emit("Squeeze", {picked, out.Ints({axis})})};
}

/// MXNet has the index tuples along the first axis, and ONNX along the last.
Names GatherNd(NodeExport& out) {
  Shape axes(out.RankOf(1));
  std::iota(axes.begin(), axes.end(), 1);
  axes.back() = 0;
  return {out.Emit("GatherND", {out.In(), out.Transpose(Indices(out, 1, 0, "raise"), axes)})};
}

/// For an operator that has ONNX's inputs and one integer attribute.
ExportRule WithInteger(const std::string& op, const std::string& attribute,
                       const std::string& parameter) {
  return [=](NodeExport& out) {
    return Names{out.Emit(op, out.AllInputs(), {{attribute, out.Parameter<int64_t>(parameter)}})};
  };
}

}  // namespace

void AddMovementRules(ExportRules& rules) {
  rules["slice"] = PythonSlice;
  rules["slice_axis"] = SliceAxis;
  rules["slice_like"] = SliceLike;
  rules["Crop"] = Crop;
  rules["reverse"] = Reverse;
  rules["onnx_Slice"] = [](NodeExport& out) {
    const auto wide = [&](int input) {
      return out.Cast(out.In(input), out.facts().dtype(input), DType::kInt64);
    };
    return Names{
        Slice(out, wide(1), wide(2), out.Parameter<Shape>("axes"), out.Parameter<Shape>("steps"))};
  };
  rules["SliceChannel"] = rules["_split_v2"] = Split;
  rules["Concat"] = [](NodeExport& out) { return Concat(out, out.AllInputs(), out.Axis("dim")); };
  rules["stack"] = Stack;
  rules["Pad"] = FixedPad;
  rules["onnx_Pad"] = [](NodeExport& out) {
    return Pad(out, out.In(1), out.Ints(out.Parameter<Shape>("axes")));
  };
  rules["transpose"] = Transpose;
  rules["SwapAxis"] = SwapAxes;
  rules["depth_to_space"] = WithInteger("DepthToSpace", "blocksize", "block_size");
  rules["space_to_depth"] = WithInteger("SpaceToDepth", "blocksize", "block_size");
  rules["tile"] = Tile;
  rules["onnx_Tile"] = [](NodeExport& out) { return Names{out.Emit("Tile", out.AllInputs())}; };
  rules["repeat"] = Repeat;
  rules["take"] = Take;
  rules["Embedding"] = [](NodeExport& out) {
    return Names{out.Emit("Gather", {out.In("weight"), Indices(out, 0, 0, "clip")})};
  };
  rules["pick"] = Pick;
  rules["gather_nd"] = GatherNd;
  rules["onnx_GatherElements"] = WithInteger("GatherElements", "axis", "axis");
  rules["onnx_GatherND"] = [](NodeExport& out) {
    return Names{out.Emit("GatherND", {out.In(), Indices(out, 1, 0, "raise")},
                          {{"batch_dims", out.Parameter<int64_t>("batch_dims")}})};
  };
  rules["onnx_ScatterElements"] = [](NodeExport& out) {
    return Names{out.Emit("ScatterElements", out.AllInputs(),
                          {{"axis", out.Axis("axis")}, {"reduction", out.Text("reduction")}})};
  };
  rules["onnx_ScatterND"] = [](NodeExport& out) {
    return Names{out.Emit("ScatterND", {out.In(), Indices(out, 1, 0, "raise"), out.In(2)},
                          {{"reduction", out.Text("reduction")}})};
  };
}

}  // namespace octavo::onnx_io
