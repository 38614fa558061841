// Operators that rearrange, pick, repeat or resample elements.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.h"
#include "core/shape.h"
#include "formats/onnx/import/computed_axes.h"

namespace octavo::onnx_io {
namespace {

/// Counted from 0. None given means the first `count`.
Shape NormalizedAxes(Shape axes, size_t count, int rank) {
  if (axes.empty()) {
    axes.resize(count);
    std::iota(axes.begin(), axes.end(), 0);
  }
  OCTAVO_REQUIRE(axes.size() == count, "it has ", axes.size(), " axes, but arguments for ", count);
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = NormalizeAxis(axis, rank);
    OCTAVO_REQUIRE(!seen[axis], "axis ", axis, " is given twice");
    seen[axis] = true;
  }
  return axes;
}

/// The length of a list whose contents may be computed.
size_t LengthOf(const NodeImport& in, const Value& list) {
  const Shape& shape = in.DeclaredShape(list);
  OCTAVO_REQUIRE(Rank(shape) == 1 && shape[0] >= 0 && shape[0] <= 2 * kMaxRank, Quote(NameOf(list)),
                 " has the shape ", shape, ", but must be a short list of a fixed length");
  return shape[0];
}

Value SliceBetween(NodeImport& in, const Value& starts, const Value& ends, Shape axes,
                   Shape steps = {}) {
  Value x = in.Input(0);
  const size_t count = LengthOf(in, starts);
  axes = NormalizedAxes(std::move(axes), count, in.RankOf(x));
  if (steps.empty()) steps.resize(count, 1);
  OCTAVO_REQUIRE(LengthOf(in, ends) == count && steps.size() == count,
                 "starts, ends and steps differ in length");
  if (count == 0) return x;
  // Going backwards from before the first element, ONNX takes that one and Python none.
  const auto may_start_outside = [&] {
    const Shape first = ToInts(*ConstantOf(starts));
    for (size_t i = 0; i < count; ++i) {
      if (steps[i] < 0 && first[i] < -1) return true;
    }
    return false;
  };
  if (ConstantOf(starts) == nullptr || ConstantOf(ends) == nullptr || may_start_outside()) {
    return in.Apply("onnx_Slice", {x, starts, ends},
                    {{"axes", FormatAttribute(axes)}, {"steps", FormatAttribute(steps)}});
  }
  const size_t rank = *std::ranges::max_element(axes) + 1;
  const auto by_axis = [&](const Shape& numbers) {
    OptionalInts entries(rank);
    // MXNet keeps these in 32 bits.
    for (size_t i = 0; i < count; ++i) {
      entries[axes[i]] = std::clamp<int64_t>(numbers[i], -INT32_MAX, INT32_MAX);
    }
    return FormatAttribute(entries);
  };
  return in.Apply("slice", {x},
                  {{"begin", by_axis(ToInts(*ConstantOf(starts)))},
                   {"end", by_axis(ToInts(*ConstantOf(ends)))},
                   {"step", by_axis(steps)}});
}

Values Slice(NodeImport& in) {
  if (IsComputed(in, 3) || IsComputed(in, 4)) return {SliceComputedAxes(in)};
  const auto list = [&](const char* name, int index) {
    return in.Has(index) ? in.Input(index) : in.IntList(in.Attribute<Shape>(name));
  };
  return {SliceBetween(in, list("starts", 1), list("ends", 2), in.IntsOrInput("axes", 3),
                       in.IntsOrInput("steps", 4))};
}

/// The sizes of a Split's parts. Unless the node gives them they are equal, but for the last.
Value PartSizes(NodeImport& in, int axis, int64_t parts) {
  if (in.Has(1)) return in.Input(1);
  if (in.HasAttribute("split")) return in.IntList(in.Ints("split"));
  const Value extent = in.Extent(in.Input(0), axis);
  const Value size =
      in.Apply("broadcast_div",
               {in.Apply("broadcast_add", {extent, in.IntList({parts - 1})}), in.IntList({parts})});
  return in.Apply("tile", {size}, {{"reps", FormatAttribute(Shape{parts})}});
}

Values Split(NodeImport& in) {
  const Value x = in.Input(0);
  const int axis = NormalizeAxis(in.Int("axis", 0), in.RankOf(x));
  const int64_t parts = std::ssize(in.node().outputs);
  const bool sizes_given = in.Has(1) || in.HasAttribute("split");
  if (!sizes_given && !in.HasAttribute("num_outputs")) {
    return in.ApplyAll("SliceChannel", {x},
                       {{"axis", FormatAttribute(axis)}, {"num_outputs", FormatAttribute(parts)}});
  }
  const Value sizes = PartSizes(in, axis, parts);
  OCTAVO_REQUIRE(in.DeclaredShape(sizes) == Shape{parts}, "it has ", parts,
                 " outputs, but sizes of the shape ", in.DeclaredShape(sizes));
  if (const Tensor* constant = ConstantOf(sizes)) {
    Shape starts = {0};
    for (const int64_t size : ToInts(*constant)) {
      OCTAVO_REQUIRE(size >= 0 && size <= kMaxElements, "a part cannot have the size ", size);
      starts.push_back(starts.back() + size);
    }
    const int64_t extent = in.DeclaredShape(x)[axis];
    OCTAVO_REQUIRE(!sizes_given || extent == kUnknownDim || extent == starts.back(),
                   "the parts add up to ", starts.back(), ", but the axis has ", extent);
    starts.pop_back();
    return in.ApplyAll("_split_v2", {x},
                       {{"axis", FormatAttribute(axis)}, {"indices", FormatAttribute(starts)}});
  }
  Values outputs;
  Value start = in.IntList({0});
  for (int64_t part = 0; part < parts; ++part) {
    const Value size = in.Apply("take", {sizes, in.IntList({part})});
    const Value end = in.Apply("broadcast_add", {start, size});
    outputs.push_back(SliceBetween(in, start, end, {axis}));
    start = end;
  }
  return outputs;
}

/// A Pad's widths for all the axes, from those for the axes of input 3.
Value WidthsOfAllAxes(NodeImport& in) {
  const Term sides = InputTerm(in, 1).Reshape({2, -1});
  const Term none = sides.List(Shape(in.RankOf(in.Input(0)), 0));
  const auto side = [&](int index) {
    return AtAxes(none, InputTerm(in, 3), sides.At(0, index).Reshape({-1}));
  };
  return Concatenated({side(0), side(1)}, 0);
}

Value PadWith(NodeImport& in, const Value& x, float fill) {
  Value pads = in.Has(1) ? in.Input(1) : in.IntList(in.Attribute<Shape>("pads"));
  if (IsComputed(in, 3)) pads = WidthsOfAllAxes(in);
  const Shape listed = IsComputed(in, 3) ? Shape() : in.IntsOrInput("axes", 3);
  const int rank = in.RankOf(x);
  const Shape axes = NormalizedAxes(listed, LengthOf(in, pads) / 2, rank);
  OCTAVO_REQUIRE(LengthOf(in, pads) == 2 * (listed.empty() ? rank : axes.size()),
                 "pads needs two entries for each axis");
  Attributes attributes = {{"mode", in.Text("mode", "constant")},
                           {"constant_value", FormatAttribute(fill)}};
  if (ConstantOf(pads) == nullptr) {
    attributes["axes"] = FormatAttribute(axes);
    return in.Apply("onnx_Pad", {x, pads}, attributes);
  }
  const Shape numbers = ToInts(*ConstantOf(pads));
  Shape widths(2 * static_cast<size_t>(rank));
  for (size_t i = 0; i < axes.size(); ++i) {
    widths[2 * axes[i]] = numbers[i];
    widths[2 * axes[i] + 1] = numbers[axes.size() + i];
  }
  attributes["pad_width"] = FormatAttribute(widths);
  return in.Apply("Pad", {x}, attributes);
}

Values Pad(NodeImport& in) {
  const Value x = in.Input(0);
  if (!in.Has(2) || NumElements(in.DeclaredShape(in.Input(2))) == 0) {
    return {PadWith(in, x, in.Float("value", 0))};
  }
  const Tensor* fill = ConstantOf(in.Input(2));
  if (fill != nullptr && (fill->dtype() == DType::kFloat32 || std::abs(ToFloat(*fill)) < 0x1p16F)) {
    return {PadWith(in, x, ToFloat(*fill))};
  }
  // No attribute can hold the value.
  const Value inside = PadWith(in, in.Apply("ones_like", {x}), 0);
  return {in.Apply("_npi_where", {inside, PadWith(in, x, 0), in.Reshape(in.Input(2), {})})};
}

Values Tile(NodeImport& in) {
  const Tensor* repeats = ConstantOf(in.Input(1));
  if (repeats == nullptr) return in.ApplyAll("onnx_Tile", in.inputs());
  return {in.Apply("tile", {in.Input(0)}, {{"reps", FormatAttribute(ToInts(*repeats))}})};
}

Attributes BlockSize(const NodeImport& in) {
  return {{"block_size", FormatAttribute(in.Attribute<int64_t>("blocksize"))}};
}

bool HasChannelsOutermost(const NodeImport& in) {
  const std::string mode = in.Text("mode", "DCR");
  OCTAVO_REQUIRE(mode == "DCR" || mode == "CRD", "unknown mode ", Quote(mode));
  return mode == "CRD";
}

Values SpaceToDepth(NodeImport& in) {
  const Value deep = in.Apply("space_to_depth", in.inputs(), BlockSize(in));
  if (!HasChannelsOutermost(in)) return {deep};
  const int64_t block = in.Attribute<int64_t>("blocksize");
  const Value blocks = in.Reshape(deep, {0, -4, NumElements({block, block}), -1, 0, 0});
  return {in.Reshape(in.Transpose(blocks, {0, 2, 1, 3, 4}), {0, -3, 0, 0})};
}

Values DepthToSpace(NodeImport& in) {
  Value x = in.Input(0);
  if (HasChannelsOutermost(in)) {
    // The channels run (channel, place in the block), and the operator wants the reverse.
    const int64_t block = in.Attribute<int64_t>("blocksize");
    const Value blocks = in.Reshape(x, {0, -4, -1, NumElements({block, block}), 0, 0});
    x = in.Reshape(in.Transpose(blocks, {0, 2, 1, 3, 4}), {0, -3, 0, 0});
  }
  return {in.Apply("depth_to_space", {x}, BlockSize(in))};
}

/// Whether the resize repeats each pixel of an image the same whole number of times both ways.
bool IsUpSampling(const Attributes& attributes, const Tensor& scales) {
  if (scales.dtype() != DType::kFloat32 || scales.shape() != Shape{4} ||
      attributes.at("mode") != "nearest" ||
      attributes.at("axes") != FormatAttribute(Shape{0, 1, 2, 3})) {
    return false;
  }
  const std::string& transformation = attributes.at("coordinate_transformation_mode");
  const std::string& rounding = attributes.at("nearest_mode");
  const bool repeats = transformation == "asymmetric"
                           ? rounding == "floor"
                           : transformation == "half_pixel" && rounding.starts_with("round");
  const auto factors = scales.values<float>();
  return repeats && factors[0] == 1 && factors[1] == 1 && factors[2] == factors[3] &&
         factors[2] >= 1 && factors[2] <= 1024 && factors[2] == std::floor(factors[2]);
}

Attributes ResizeAttributes(const NodeImport& in) {
  // Opset 11 brought the choice of coordinates and of rounding.
  const bool old = in.opset() < 11 || in.node().op == "Upsample";
  const std::string mode = in.Text("mode", "nearest");
  Attributes attributes = {
      {"mode", mode == "bilinear" ? "linear" : mode},
      {"coordinate_transformation_mode",
       in.Text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel")},
      {"nearest_mode", in.Text("nearest_mode", old ? "floor" : "round_prefer_floor")},
      {"keep_aspect_ratio_policy", in.Text("keep_aspect_ratio_policy", "stretch")},
      {"cubic_coeff_a", FormatAttribute(in.Float("cubic_coeff_a", -0.75F))},
      {"extrapolation_value", FormatAttribute(in.Float("extrapolation_value", 0))},
      {"exclude_outside", FormatAttribute(in.Int("exclude_outside", 0) != 0)},
      {"antialias", FormatAttribute(in.Int("antialias", 0) != 0)}};
  if (attributes["coordinate_transformation_mode"] == "tf_crop_and_resize" && !IsComputed(in, 1)) {
    const auto roi = in.ConstantInput(1, "roi").values<float>();
    attributes["roi"] = FormatAttribute(std::vector<float>(roi.begin(), roi.end()));
  }
  return attributes;
}

/// The float scales or the integer sizes.
Value ResizeTarget(NodeImport& in) {
  if (in.HasAttribute("scales")) {
    const auto& scales = in.Attribute<std::vector<float>>("scales");
    return in.Constant(Tensor({std::ssize(scales)}, scales));
  }
  if (in.opset() < 11 || in.node().op == "Upsample") return in.Input(1);
  return in.Has(3) && LengthOf(in, in.Input(3)) > 0 ? in.Input(3) : in.Input(2);
}

/// Opset 10 takes the later neighbour along axes that shrink, so those get a step of their own.
Value ShrunkAsInOpset10(NodeImport& in, Attributes attributes, Value& scales) {
  const Tensor* constant = ConstantOf(scales);
  if (in.opset() != 10 || in.node().op != "Resize" || attributes["mode"] != "nearest" ||
      (constant != nullptr &&
       std::ranges::all_of(constant->values<float>(), [](float scale) { return scale >= 1; }))) {
    return in.Input(0);
  }
  attributes["nearest_mode"] = "ceil";
  const Value shrinking = in.ApplyScalar("_minimum_scalar", scales, 1);
  scales = in.ApplyScalar("_maximum_scalar", scales, 1);
  return in.Apply("onnx_Resize", {in.Input(0), shrinking}, attributes);
}

Values Resize(NodeImport& in) {
  Value x = in.Input(0);
  Attributes attributes = ResizeAttributes(in);
  Value target = ResizeTarget(in);
  Shape axes = NormalizedAxes(in.Ints("axes"), LengthOf(in, target), in.RankOf(x));
  OCTAVO_REQUIRE(in.HasAttribute("axes") || Rank(axes) == in.RankOf(x), "it has ", axes.size(),
                 " scales or sizes for an input of rank ", in.RankOf(x));
  attributes["axes"] = FormatAttribute(axes);
  x = ShrunkAsInOpset10(in, attributes, target);
  const bool crops = attributes["coordinate_transformation_mode"] == "tf_crop_and_resize";

  const Tensor* constant = ConstantOf(target);
  if (constant != nullptr && in.TypeOf(x) == DType::kFloat32 && in.RankOf(x) == 4 &&
      IsUpSampling(attributes, *constant)) {
    const auto scale = static_cast<int64_t>(constant->values<float>()[2]);
    return {in.Apply(
        "UpSampling", {x},
        {{"scale", FormatAttribute(scale)}, {"sample_type", "nearest"}, {"num_args", "1"}})};
  }
  // Sizes that only repeat the declared batch would resample across any other batch.
  if (constant != nullptr && constant->dtype() == DType::kInt64 && axes.size() > 2 &&
      axes[0] == 0 && constant->values<int64_t>()[0] == in.DeclaredShape(x)[0] &&
      attributes["keep_aspect_ratio_policy"] == "stretch" && !crops) {
    target = in.Constant(constant->Slice(1, constant->size()));
    attributes["axes"] = FormatAttribute(Shape(axes.begin() + 1, axes.end()));
  }
  Values inputs = {x, target};
  if (crops && IsComputed(in, 1)) {
    attributes["use_region"] = "True";
    inputs.push_back(in.Input(1));
  }
  if (in.TypeOf(x) == DType::kFloat32 || (attributes["mode"] == "nearest" && !crops)) {
    return {in.Apply("onnx_Resize", inputs, attributes)};
  }
  inputs[0] = in.Cast(x, DType::kFloat32);
  const Value real = in.Apply("onnx_Resize", inputs, attributes);
  return {in.Cast(in.Apply("round_half_even", {real}), in.TypeOf(x))};
}

/// For an operator of Octavo's that has ONNX's inputs and one integer attribute.
ImportRule WithAttribute(const std::string& name) {
  return [name](NodeImport& in) {
    return in.ApplyAll("onnx_" + in.node().op, in.inputs(),
                       {{name, FormatAttribute(in.Int(name, 0))}});
  };
}

}  // namespace

void AddMovementRules(ImportRules& rules) {
  rules["Concat"] = [](NodeImport& in) {
    return in.ApplyAll("Concat", in.inputs(),
                       {{"dim", FormatAttribute(in.Attribute<int64_t>("axis"))},
                        {"num_args", Cat(in.inputs().size())}});
  };
  rules["Transpose"] = [](NodeImport& in) {
    return Values{in.Transpose(in.Input(0), in.Ints("perm"))};
  };
  rules["Gather"] = [](NodeImport& in) {
    return in.ApplyAll("take", in.inputs(),
                       {{"axis", FormatAttribute(in.Int("axis", 0))}, {"mode", "raise"}});
  };
  rules["GatherElements"] = WithAttribute("axis");
  rules["GatherND"] = WithAttribute("batch_dims");
  rules["ScatterND"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_ScatterND", in.inputs(),
                       {{"reduction", in.Text("reduction", "none")}});
  };
  rules["Expand"] = [](NodeImport& in) { return in.ApplyAll("onnx_Expand", in.inputs()); };
  rules["SpaceToDepth"] = SpaceToDepth;
  rules["DepthToSpace"] = DepthToSpace;
  rules["Slice"] = Slice;
  rules["Split"] = Split;
  rules["Pad"] = Pad;
  rules["Tile"] = Tile;
  rules["Resize"] = rules["Upsample"] = Resize;
}

}  // namespace octavo::onnx_io
