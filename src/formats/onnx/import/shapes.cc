// Operators that read, make or change shapes and leave the elements where they are.

#include <algorithm>

#include "core/limits.h"
#include "core/shape.h"
#include "formats/onnx/import/computed_axes.h"

namespace octavo::onnx_io {
namespace {

Values ShapeOf(NodeImport& in) {
  const Value shape = in.Apply("shape_array", {in.Input(0)});
  if (!in.HasAttribute("start") && !in.HasAttribute("end")) return {shape};
  const auto bound = [&](const char* name, int64_t otherwise) {
    return FormatAttribute(
        Shape{std::clamp<int64_t>(in.Int(name, otherwise), -kMaxRank, kMaxRank)});
  };
  return {
      in.Apply("slice", {shape}, {{"begin", bound("start", 0)}, {"end", bound("end", kMaxRank)}})};
}

/// A target such as (1, -1) fixes the batch, and its -1 would silently swallow a larger one. With
/// the size that the file's declared shapes give it, this node refuses instead.
Shape WithBatchGuard(Shape target, const Shape& declared) {
  const auto open = std::ranges::find(target, -1);
  if (open == target.end() || target.front() <= 0 || !IsKnown(declared) ||
      std::ranges::count(target, -1) > 1 || std::ranges::count(target, 0) > 0) {
    return target;
  }
  *open = 1;
  const int64_t total = NumElements(declared);
  const int64_t others = NumElements(target);
  *open = total > 0 && total % others == 0 ? total / others : -1;
  return target;
}

Values Reshape(NodeImport& in) {
  const bool allow_zero = in.Int("allowzero", 0) != 0;
  if (const Tensor* constant = ConstantOf(in.Input(1))) {
    const Shape target = ToInts(*constant);
    OCTAVO_REQUIRE(std::ranges::all_of(target, [](int64_t dim) { return dim >= -1; }),
                   "a dimension of the shape is below -1");
    if (!allow_zero || std::ranges::count(target, 0) == 0) {
      const std::optional<Shape>& declared = in.Declared(in.Input(0)).shape;
      return {in.Reshape(in.Input(0), declared ? WithBatchGuard(target, *declared) : target)};
    }
  }
  return in.ApplyAll("onnx_Reshape", in.inputs(), {{"allowzero", FormatAttribute(allow_zero)}});
}

Values Flatten(NodeImport& in) {
  const Value x = in.Input(0);
  int64_t axis = in.Int("axis", 1);
  if (axis == 1) return {in.Apply("Flatten", {x})};
  if (axis != in.RankOf(x)) axis = NormalizeAxis(axis, in.RankOf(x));
  if (axis == 0) return {in.Reshape(x, {1, -1})};
  if (axis == in.RankOf(x)) return {in.Reshape(x, {-1, 1})};
  Shape merged(axis + 1, 0);
  merged.back() = -1;
  return {
      in.Apply("Reshape", {in.Reshape(x, merged)}, {{"shape", "(-1, 0)"}, {"reverse", "True"}})};
}

Values Squeeze(NodeImport& in) {
  if (IsComputed(in, 1)) return {SqueezeComputedAxes(in)};
  const Value x = in.Input(0);
  Shape axes = in.IntsOrInput("axes", 1);
  if (axes.empty()) {
    const Shape& shape = in.DeclaredShape(x);
    for (int axis = 0; axis < Rank(shape); ++axis) {
      if (shape[axis] == 1) axes.push_back(axis);
    }
    // Whether an open dimension goes too is known only when the model is compiled.
    if (!IsKnown(shape) && !in.importer().fixes_ranks())
      return {in.Apply("squeeze", {x}, {{"allow_scalar", "True"}})};
    if (axes.empty()) return {x};
  }
  Attributes attributes = {{"axis", FormatAttribute(axes)}};
  if (std::ssize(axes) == in.RankOf(x)) attributes["allow_scalar"] = "True";
  return {in.Apply("squeeze", {x}, attributes)};
}

Values Unsqueeze(NodeImport& in) {
  if (IsComputed(in, 1)) return {UnsqueezeComputedAxes(in)};
  Value x = in.Input(0);
  Shape axes = in.IntsOrInput("axes", 1);
  OCTAVO_REQUIRE(axes.size() <= kMaxRank, "it adds more than ", kMaxRank, " axes");
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, in.RankOf(x) + Rank(axes));
  std::ranges::sort(axes);
  OCTAVO_REQUIRE(std::ranges::adjacent_find(axes) == axes.end(), "the axes ", axes, " repeat");
  for (const int64_t axis : axes)
    x = in.Apply("expand_dims", {x}, {{"axis", FormatAttribute(axis)}});
  return {x};
}

Values ConstantOfShape(NodeImport& in) {
  const Value element = in.HasAttribute("value")
                            ? in.Constant(in.Attribute<Tensor>("value").Reshaped({}))
                            : in.Scalar(0);
  return {in.Apply("onnx_Expand", {element, in.Input(0)})};
}

}  // namespace

void AddShapeRules(ImportRules& rules) {
  rules["Shape"] = ShapeOf;
  rules["Size"] = [](NodeImport& in) {
    return Values{in.Reduce("prod", in.Apply("shape_array", {in.Input(0)}), {}, false)};
  };
  rules["Reshape"] = Reshape;
  rules["Flatten"] = Flatten;
  rules["Squeeze"] = Squeeze;
  rules["Unsqueeze"] = Unsqueeze;
  rules["ConstantOfShape"] = ConstantOfShape;
  rules["Range"] = [](NodeImport& in) { return in.ApplyAll("onnx_Range", in.inputs()); };
}

}  // namespace octavo::onnx_io
