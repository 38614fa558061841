// Operators that read, make or change shapes and leave the elements where they are.

#include <algorithm>

#include "core/dtype.h"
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
  // What stands on each side for the dimensions that are not copied.
  Names replaced;
  Shape given_sizes;
  std::optional<size_t> inferred;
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
      if (codes[i] == -1) inferred = dims.size();
      given_sizes.push_back(std::abs(codes[i]));
      dims.push_back(out.Ints({codes[i]}));
      if (cursor < rank) replaced.push_back(next());
    }
  }
  while (cursor < rank) replaced.push_back(next());
  if (inferred) {
    const Name whole =
        replaced.empty() ? out.Ints({1}) : out.Emit("ReduceProd", {out.Join(replaced)});
    dims[*inferred] = out.Emit("Div", {whole, out.Ints({NumElements(given_sizes)})});
  }
  if (reverse) std::ranges::reverse(dims);
  return dims;
}

/// Whether a dimension that the codes copy is open, and so may be 0.
bool MayCopyEmptyAxis(const NodeExport& out, const Shape& codes) {
  const Shape data = out.declared().shape(0);
  for (size_t axis = 0; axis < codes.size(); ++axis) {
    if (codes[axis] == 0 && data[axis] <= 0) return true;
  }
  return false;
}

Names ReshapeByCodes(NodeExport& out, Shape codes, bool reverse) {
  if (!reverse && std::ranges::all_of(codes, [](int64_t code) { return code >= -1; })) {
    // ONNX cannot infer a dimension beside an empty one.
    const auto open = std::ranges::find(codes, -1);
    const bool is_safe = open == codes.end() || !MayCopyEmptyAxis(out, codes);
    if (!is_safe) *open = out.declared().output_shape()[open - codes.begin()];
    if (is_safe || *open > 0) return {out.Emit("Reshape", {out.In(), out.Ints(codes)})};
    *open = -1;
  }
  const Shape& output = out.facts().output_shape();
  if (std::ranges::count(output, kUnknownDim) <= 1 && std::ranges::count(output, 0) == 0) {
    return {out.Reshape(out.In(), output)};
  }
  return {out.ReshapeToSizes(out.In(), out.Join(SpellOut(out, codes, reverse)))};
}

Names Reshape(NodeExport& out) {
  const auto& params = out.node().params<ReshapeParams>();
  return ReshapeByCodes(out, ReshapeCodes(params), params.reverse && !params.shape.empty());
}

Names ComputedReshape(NodeExport& out) {
  const bool allows_zero = out.Parameter<bool>("allowzero");
  const Tensor* target = ConstantOf(out.node().inputs()[1]);
  if (target == nullptr || allows_zero || !out.facts().input(0).shape) {
    return {out.Emit("Reshape", out.AllInputs(), {{"allowzero", int64_t{allows_zero}}})};
  }
  const Tensor codes = target->As(DType::kInt64);
  return ReshapeByCodes(out, {codes.values<int64_t>().begin(), codes.values<int64_t>().end()},
                        /*reverse=*/false);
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
  return {out.ReshapeToSizes(numbers, shape)};
}

/// Octavo also takes lists of one number.
Names RangeOfScalars(NodeExport& out) {
  Names inputs = out.AllInputs();
  for (int slot = 0; slot < std::ssize(inputs); ++slot) {
    if (out.facts().input(slot).shape != Shape()) inputs[slot] = out.Reshape(inputs[slot], {});
  }
  return {out.Emit("Range", inputs)};
}

/// ONNX's nodes go into the loops that they depend on, so the shape takes nothing from the trigger.
Names Random(NodeExport& out) {
  const Name nothing = out.Emit("Shape", {out.In("trigger")}, {{"end", int64_t{0}}});
  const Name zeros = out.Emit("ConstantOfShape", {out.Join({out.In("shape"), nothing})});
  OnnxAttributes attributes;
  if (const auto seed = out.Parameter<std::optional<float>>("seed")) attributes["seed"] = *seed;
  const bool is_normal = out.Text("distribution") == "normal";
  return {out.Emit(is_normal ? "RandomNormalLike" : "RandomUniformLike", {zeros}, attributes)};
}

Names OneHot(NodeExport& out) {
  const DType dtype = out.facts().output_dtype();
  // ONNX Runtime chooses among few types.
  const DType wide = IsFloat(dtype) ? DType::kFloat32 : DType::kInt64;
  const Name indices = out.Cast(out.In(), out.facts().dtype(0), DType::kInt64);
  const Name marks = out.Emit("Equal", {out.Emit("Unsqueeze", {indices, out.Ints({-1})}),
                                        out.Count(out.Ints({out.Parameter<int64_t>("depth")}))});
  return {out.Cast(out.Emit("Where", {marks, out.Scalar(out.Parameter<double>("on_value"), wide),
                                      out.Scalar(out.Parameter<double>("off_value"), wide)}),
                   wide, dtype)};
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
  rules["onnx_Random"] = Random;
  rules["one_hot"] = OneHot;
  for (const char* name : {"_zeros", "_ones", "_full", "_arange"}) {
    rules[name] = [](NodeExport& out) {
      return Names{out.Constant(EvaluateNode(out.node(), {})[0])};
    };
  }
  rules["onnx_Reshape"] = ComputedReshape;
  rules["onnx_Expand"] = [](NodeExport& out) { return Expand(out, out.In(1)); };
  rules["onnx_Range"] = RangeOfScalars;
}

}  // namespace octavo::onnx_io
