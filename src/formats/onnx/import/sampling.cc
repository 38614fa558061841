// Operators that read an image at computed places, or lay patches back on one.

#include "core/limits.h"
#include "core/shape.h"
#include "formats/onnx/import/formulas.h"
#include "formats/onnx/import/layers.h"
#include "formats/onnx/import/window.h"

namespace octavo::onnx_io {
namespace {

Values GridSample(NodeImport& in) {
  std::string mode = in.Text("mode", "linear");
  // The names before opset 20.
  if (mode.starts_with("bi")) mode.erase(0, 2);
  const Value samples =
      in.Apply("onnx_GridSample", {in.Cast(in.Input(0), DType::kFloat32), in.Input(1)},
               {{"mode", mode},
                {"padding_mode", in.Text("padding_mode", "zeros")},
                {"align_corners", FormatAttribute(in.Int("align_corners", 0) != 0)}});
  return {in.Cast(samples, in.TypeOf(in.Input(0)))};
}

Values AffineGrid(NodeImport& in) {
  const Term theta = InputTerm(in, 0);
  const Term size = InputTerm(in, 1);
  const Shape& listed = in.DeclaredShape(size);
  OCTAVO_REQUIRE((listed == Shape{4} || listed == Shape{5}) && in.RankOf(theta) == 3,
                 "it needs theta of rank 3, and a size of 4 or 5 numbers");
  const int axes = static_cast<int>(listed[0]) - 2;
  const auto column = [&](int index) {
    Shape shape(axes + 2, 1);
    shape.front() = 0;
    shape.back() = axes;
    return theta.At(2, index).Reshape(shape);
  };
  Term grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Term count = size.At(0, 2 + axis);
    const Term length = count.Cast(DType::kFloat32);
    const Term steps = count.Count().Cast(DType::kFloat32) * 2;
    const Term places = in.Int("align_corners", 0) != 0
                            ? steps / (length - 1).WithScalar("_maximum_scalar", 1) - 1
                            : (steps + 1) / length - 1;
    grid = grid + AlongAxis(places, 1 + axis, axes + 2) * column(axes - 1 - axis);
  }
  return {grid};
}

Values RoiAlign(NodeImport& in) {
  const std::string mode = in.Text("mode", "avg");
  const std::string coordinates = in.Text("coordinate_transformation_mode",
                                          in.opset() < 16 ? "output_half_pixel" : "half_pixel");
  OCTAVO_REQUIRE(mode == "avg" || mode == "max", "unknown mode ", Quote(mode));
  OCTAVO_REQUIRE(coordinates == "half_pixel" || coordinates == "output_half_pixel",
                 "unknown coordinate_transformation_mode ", Quote(coordinates));
  const Term images = InputTerm(in, 2).Cast(DType::kFloat32).Unsqueeze(1);
  Attributes attributes = {{"pooled_size", FormatAttribute(Shape{in.Int("output_height", 1),
                                                                 in.Int("output_width", 1)})},
                           {"spatial_scale", FormatAttribute(in.Float("spatial_scale", 1))},
                           {"sample_ratio", FormatAttribute(in.Int("sampling_ratio", 0))},
                           {"aligned", FormatAttribute(coordinates == "half_pixel")}};
  if (mode == "max") attributes["largest_term"] = "True";
  return {in.Apply("_contrib_ROIAlign", {in.Input(0), Concatenated({images, InputTerm(in, 1)}, 1)},
                   attributes)};
}

Values MaxRoiPool(NodeImport& in) {
  return in.ApplyAll("ROIPooling", in.inputs(),
                     {{"pooled_size", FormatAttribute(in.Attribute<Shape>("pooled_shape"))},
                      {"spatial_scale", FormatAttribute(in.Float("spatial_scale", 1))}});
}

Values DeformConv(NodeImport& in) {
  Attributes attributes = ConvolutionAttributes(in);
  attributes["num_deformable_group"] = FormatAttribute(in.Int("offset_group", 1));
  attributes["no_bias"] = FormatAttribute(!in.Has(3));
  const Term offset = InputTerm(in, 2);
  const Value mask =
      in.Has(4) ? in.Input(4)
                : offset.Reshape({0, -4, -1, 2, -2}).At(2, 0).Squeeze(2).Apply("ones_like");
  Values inputs = {in.Input(0), offset, mask, in.Input(1)};
  if (in.Has(3)) inputs.push_back(in.Input(3));
  return in.ApplyAll("_contrib_ModulatedDeformableConvolution", inputs, attributes);
}

/// Adds each column's taps into a padded image, and cuts the padding off.
Values Col2Im(NodeImport& in) {
  const Term columns = InputTerm(in, 0);
  const Term block = InputTerm(in, 2);
  const Shape& listed = in.DeclaredShape(block);
  OCTAVO_REQUIRE(Rank(listed) == 1 && listed[0] > 0 && 2 * listed[0] <= kMaxRank &&
                     in.RankOf(columns) == 3 && in.DeclaredShape(in.Input(1)) == listed,
                 "it needs an input of rank 3, and an image and a block of one rank");
  const int axes = static_cast<int>(listed[0]);
  const WindowParams window = ReadWindow(in, Shape(axes, 1));
  const Term padded = InputTerm(in, 1) + columns.List(window.pad) + columns.List(window.pad_end);
  // As (taps..., blocks...).
  Term places = columns.Number(0, DType::kInt64);
  Shape cuts(2 * static_cast<size_t>(axes + 2));
  for (int axis = 0; axis < axes; ++axis) {
    const auto stride = static_cast<double>(window.stride[axis]);
    const auto dilation = static_cast<double>(window.dilate[axis]);
    const Term length = padded.At(0, axis);
    const Term taps = block.At(0, axis);
    const Term blocks = (length - (taps - 1) * dilation - 1) / stride + 1;
    places = places * length + AlongAxis(taps.Count() * dilation, axis, 2 * axes) +
             AlongAxis(blocks.Count() * stride, axes + axis, 2 * axes);
    cuts[2 * axis + 4] = -window.pad[axis];
    cuts[2 * axis + 5] = -window.pad_end[axis];
  }
  const Term block_size = block.Reduce("prod", {0}, true);
  const Term planes = Concatenated({columns.Extent(0), columns.Extent(1) / block_size}, 0);
  const Term updates = columns.ReshapeTo(Concatenated({planes, block_size * columns.Extent(2)}, 0));
  const Term zeros = columns.Number(0, in.TypeOf(columns))
                         .ExpandTo(Concatenated({planes, padded.Reduce("prod", {0}, true)}, 0));
  const Term sums = zeros.Apply("onnx_ScatterElements",
                                {places.Reshape({-1}).ExpandTo(updates.Dimensions()), updates},
                                {{"axis", "2"}, {"reduction", "add"}});
  return {sums.ReshapeTo(Concatenated({planes, padded}, 0))
              .Apply("Pad", {}, {{"mode", "constant"}, {"pad_width", FormatAttribute(cuts)}})};
}

}  // namespace

void AddSamplingRules(ImportRules& rules) {
  rules["GridSample"] = GridSample;
  rules["AffineGrid"] = AffineGrid;
  rules["RoiAlign"] = RoiAlign;
  rules["MaxRoiPool"] = MaxRoiPool;
  rules["DeformConv"] = DeformConv;
  rules["Col2Im"] = Col2Im;
}

}  // namespace octavo::onnx_io
