// Operators that read, make or change shapes and leave the elements where they are.

#include <algorithm>

#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "operator/tensor/reshape.h"

namespace octavo::onnx_io {
namespace {

Name ShapeOf(NodeExport& out, int input) { return out.Dimensions(input, 0, out.RankOf(input)); }

/// The dimensions that Reshape's codes stand for, as a list for each.
Names SpellOut(NodeExport& out, Shape codes, bool reverse) {
  const int rank = out.RankOf(0);
  int cursor = 0;
  const auto next = [&] {
    const int axis = cursor++;
    return out.Dimension(0, reverse ? rank - 1 - axis : axis);
  };
  if (reverse) std::ranges::reverse(codes);
  Names dims;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0) {
      dims.push_back(next());
    } else if (codes[i] == -2) {
      while (cursor < rank) dims.push_back(next());
    } else if (codes[i] == -3) {
      dims.push_back(out.Emit("Mul", {next(), next()}));
    } else if (codes[i] == -4) {
      const Name whole = next();
      const Name given = out.Ints({std::max(codes[i + 1], codes[i + 2])});
      for (const int64_t part : {codes[i + 1], codes[i + 2]}) {
        dims.push_back(part > 0 ? out.Ints({part}) : out.Emit("Div", {whole, given}));
      }
      i += 2;
    } else {
      dims.push_back(out.Ints({codes[i]}));
      ++cursor;
    }
  }
  if (reverse) std::ranges::reverse(dims);
  return dims;
}

Names Reshape(NodeExport& out) {
  const auto& params = out.node().params<ReshapeParams>();
  const Shape codes = ReshapeCodes(params);
  const bool reverse = params.reverse && !params.shape.empty();
  if (!reverse && std::ranges::all_of(codes, [](int64_t code) { return code >= -1; })) {
    return {out.Reshape(out.In(), codes)};
  }
  const Shape& output = out.facts().output_shape();
  if (std::ranges::count(output, kUnknownDim) <= 1) return {out.Reshape(out.In(), output)};
  return {out.Emit("Reshape", {out.In(), out.Join(SpellOut(out, codes, reverse))})};
}

Names ReshapeLike(NodeExport& out) {
  const auto bound = [&](int input, const char* name, bool is_end) {
    const int rank = out.RankOf(input);
    const int64_t axis = out.Parameter<std::optional<int64_t>>(name).value_or(is_end ? rank : 0);
    return axis < 0 ? axis + rank : axis;
  };
  Names dims;
  const auto add = [&](int input, int64_t begin, int64_t end) {
    if (begin < end) dims.push_back(out.Dimensions(input, begin, end));
  };
  add(0, 0, bound(0, "lhs_begin", false));
  add(1, bound(1, "rhs_begin", false), bound(1, "rhs_end", true));
  add(0, bound(0, "lhs_end", true), out.RankOf(0));
  return {out.ReshapeToSizes(out.In(), out.Join(dims))};
}

Names Squeeze(NodeExport& out) {
  if (out.declared().output_shape() == Shape{1}) return {out.Reshape(out.In(), {1})};
  const auto axes = out.Parameter<std::optional<Shape>>("axis");
  return {out.Emit("Squeeze", {out.In(), axes ? out.Ints(*axes) : ""})};
}

/// Input 0 broadcast against `dims`, which hold 1 for each axis to leave alone.
Names Expand(NodeExport& out, const Name& dims) { return {out.Emit("Expand", {out.In(), dims})}; }

Names BroadcastTo(NodeExport& out) {
  auto shape = out.Parameter<Shape>("shape");
  std::ranges::replace(shape, 0, 1);
  return Expand(out, out.Ints(shape));
}

Names BroadcastAxis(NodeExport& out) {
  const auto axes = out.Parameter<Shape>("axis");
  const auto sizes = out.Parameter<Shape>("size");
  Shape shape(out.RankOf(0), 1);
  for (size_t i = 0; i < axes.size(); ++i) shape[NormalizeAxis(axes[i], Rank(shape))] = sizes[i];
  return Expand(out, out.Ints(shape));
}

Names BroadcastLike(NodeExport& out) {
  const auto axes = out.Parameter<Shape>("lhs_axes");
  const auto sources = out.Parameter<Shape>("rhs_axes");
  if (axes.empty()) return Expand(out, ShapeOf(out, 1));
  Names dims(out.RankOf(0), out.Ints({1}));
  for (size_t i = 0; i < axes.size(); ++i) {
    dims[NormalizeAxis(axes[i], out.RankOf(0))] =
        out.Dimension(1, NormalizeAxis(sources[i], out.RankOf(1)));
  }
  return Expand(out, out.Join(dims));
}

ExportRule FilledLike(double value) {
  return [value](NodeExport& out) {
    const Tensor element = Tensor({1}, std::vector{value}).As(out.facts().output_dtype());
    return Names{out.Emit("ConstantOfShape", {ShapeOf(out, 0)}, {{"value", element}})};
  };
}

Names ArangeLike(NodeExport& out) {
  const bool along_axis = out.Parameter<std::optional<int64_t>>("axis").has_value();
  const Name shape = along_axis ? out.Dimension(0, out.Axis("axis")) : ShapeOf(out, 0);
  const auto integer = [&](int64_t number) {
    return out.Scalar(static_cast<double>(number), DType::kInt64);
  };
  const Name count = out.Emit("ReduceProd", {shape}, {{"keepdims", int64_t{0}}});
  const Name steps = out.Emit("Div", {out.Emit("Range", {integer(0), count, integer(1)}),
                                      integer(out.Parameter<int64_t>("repeat"))});
  const Name distance = out.Emit("Mul", {out.Cast(steps, DType::kInt64, out.facts().output_dtype()),
                                         out.Scalar(out.Parameter<double>("step"))});
  const Name numbers = out.Emit("Add", {distance, out.Scalar(out.Parameter<double>("start"))});
  return {out.Emit("Reshape", {numbers, shape})};
}

/// The anchors follow from the size of the input alone.
Names Anchors(NodeExport& out) {
  Shape shape = out.declared().shape(0);
  OCTAVO_REQUIRE(shape[2] >= 0 && shape[3] >= 0,
                 "anchors can be written only for an input of a declared size");
  shape[0] = shape[1] = 1;
  return {out.Constant(EvaluateNode(out.node(), {Tensor(DType::kFloat32, shape)}).front())};
}

}  // namespace

void AddShapeRules(ExportRules& rules) {
  rules["Reshape"] = Reshape;
  rules["reshape_like"] = ReshapeLike;
  rules["Flatten"] = [](NodeExport& out) { return Names{out.Emit("Flatten", {out.In()})}; };
  rules["squeeze"] = Squeeze;
  rules["expand_dims"] = [](NodeExport& out) {
    return Names{out.Emit("Unsqueeze", {out.In(), out.Ints({out.Parameter<int64_t>("axis")})})};
  };
  rules["shape_array"] = [](NodeExport& out) { return Names{out.Emit("Shape", {out.In()})}; };
  rules["size_array"] = [](NodeExport& out) {
    return Names{out.Reshape(out.Emit("Size", {out.In()}), {1})};
  };
  rules["broadcast_to"] = BroadcastTo;
  rules["broadcast_axis"] = BroadcastAxis;
  rules["broadcast_like"] = BroadcastLike;
  rules["zeros_like"] = FilledLike(0);
  rules["ones_like"] = FilledLike(1);
  rules["_contrib_arange_like"] = ArangeLike;
  rules["_contrib_MultiBoxPrior"] = Anchors;
  for (const char* name : {"_zeros", "_ones", "_full", "_arange"}) {
    rules[name] = [](NodeExport& out) {
      return Names{out.Constant(EvaluateNode(out.node(), {})[0])};
    };
  }
  rules["onnx_Reshape"] = [](NodeExport& out) {
    return Names{out.Emit("Reshape", out.AllInputs(),
                          {{"allowzero", int64_t{out.Parameter<bool>("allowzero")}}})};
  };
  rules["onnx_Expand"] = [](NodeExport& out) { return Expand(out, out.In(1)); };
  rules["onnx_Range"] = [](NodeExport& out) { return Names{out.Emit("Range", out.AllInputs())}; };
}

}  // namespace octavo::onnx_io
