// Operators that read an image at computed places, and Fourier transforms.

#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "formats/onnx/export/window.h"
#include "operator/nn/deformable_convolution.h"

namespace octavo::onnx_io {
namespace {

Name RegionColumns(NodeExport& out, int64_t begin, int64_t end) {
  return out.Emit("Slice", {out.In(1), out.Ints({begin}), out.Ints({end}), out.Ints({1})});
}

/// `pool` gets each region's image, as a column of floats. A region that names none gives zeros,
/// where ONNX would refuse it.
Name PoolRegions(NodeExport& out, const std::function<Name(const Name& images)>& pool) {
  const Name images = RegionColumns(out, 0, 1);
  const Name count = out.Cast(out.Dimension(0, 0), DType::kInt64, DType::kFloat32);
  const Name named = out.Emit("And", {out.Emit("GreaterOrEqual", {images, out.Scalar(0)}),
                                      out.Emit("Less", {images, count})});
  const Name pooled = pool(out.Emit("Where", {named, images, out.Scalar(0)}));
  return out.Emit("Where",
                  {out.Emit("Unsqueeze", {named, out.Ints({2, 3})}), pooled, out.Scalar(0)});
}

/// Of the channels that were pooled for every bin, keeps those of each bin's own.
Name OwnChannels(NodeExport& out, const Name& pooled, const Shape& bins) {
  const int64_t count = NumElements(bins);
  const Name leading =
      out.Join({out.Dimension(1, 0), out.Emit("Div", {out.Dimension(0, 1), out.Ints({count})})});
  Shape diagonal;
  for (int64_t bin = 0; bin < count; ++bin) diagonal.push_back(bin * (count + 1));
  const Name squares = out.ReshapeToSizes(pooled, out.Join({leading, out.Ints({count * count})}));
  return out.Emit("Gather", {squares, out.Constant(Tensor(bins, diagonal))},
                  {{"axis", int64_t{2}}});
}

Names RoiAlign(NodeExport& out) {
  const auto bins = out.Parameter<Shape>("pooled_size");
  const OnnxAttributes attributes = {
      {"output_height", bins[0]},
      {"output_width", bins[1]},
      {"spatial_scale", out.Parameter<float>("spatial_scale")},
      {"sampling_ratio", std::max<int64_t>(out.Parameter<int64_t>("sample_ratio"), 0)},
      {"mode", out.Parameter<bool>("largest_term") ? "max" : "avg"},
      {"coordinate_transformation_mode",
       out.Parameter<bool>("aligned") ? "half_pixel" : "output_half_pixel"}};
  const Name pooled = PoolRegions(out, [&](const Name& images) {
    const Name indices =
        out.Cast(out.Emit("Squeeze", {images, out.Ints({1})}), DType::kFloat32, DType::kInt64);
    return out.Emit("RoiAlign", {out.In(), RegionColumns(out, 1, 5), indices}, attributes);
  });
  return {out.Parameter<bool>("position_sensitive") ? OwnChannels(out, pooled, bins) : pooled};
}

Names RoiPooling(NodeExport& out) {
  return {PoolRegions(out, [&](const Name& images) {
    const Name regions =
        out.Emit("Concat", {images, RegionColumns(out, 1, 5)}, {{"axis", int64_t{1}}});
    return out.Emit("MaxRoiPool", {out.In(), regions},
                    {{"pooled_shape", out.Parameter<Shape>("pooled_size")},
                     {"spatial_scale", out.Parameter<float>("spatial_scale")}});
  })};
}

Names GridSample(NodeExport& out) {
  return {out.Emit("GridSample", out.AllInputs(),
                   {{"mode", out.Text("mode")},
                    {"padding_mode", out.Text("padding_mode")},
                    {"align_corners", int64_t{out.Parameter<bool>("align_corners")}}})};
}

Names DeformableConvolution(NodeExport& out) {
  const auto& params = out.node().params<DeformableParams>();
  OnnxAttributes attributes =
      WindowAttributes(DeclaredWindow(params, out.facts().shape(0)), AutoPad::kNone);
  attributes["group"] = params.num_group;
  attributes["offset_group"] = params.num_deformable_group;
  return {out.Emit("DeformConv",
                   {out.In(), out.In("weight"), out.In("offset"),
                    params.no_bias ? "" : out.In("bias"), out.In("mask")},
                   attributes)};
}

Names Dft(NodeExport& out) {
  const Name length = out.facts().Has("length") ? out.Reshape(out.In(1), {}) : "";
  const Name axis = out.Scalar(static_cast<double>(out.Axis("axis")), DType::kInt64);
  return {out.Emit("DFT", {out.In(), length, axis},
                   {{"inverse", int64_t{out.Parameter<bool>("inverse")}},
                    {"onesided", int64_t{out.Parameter<bool>("onesided")}}})};
}

}  // namespace

void AddSamplingRules(ExportRules& rules) {
  rules["_contrib_ROIAlign"] = RoiAlign;
  rules["ROIPooling"] = RoiPooling;
  rules["onnx_GridSample"] = GridSample;
  rules["_contrib_ModulatedDeformableConvolution"] = DeformableConvolution;
  rules["onnx_DFT"] = Dft;
}

}  // namespace octavo::onnx_io
