// Upsampling and interpolation.

#include "operator/nn/resize.h"

#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "operator/onnx/resampling.h"

namespace octavo::onnx_io {
namespace {

/// To the height and width in `sizes`.
Name ResizeImage(NodeExport& out, int input, const Name& sizes, OnnxAttributes attributes) {
  const Name all_sizes = out.Join({out.Dimensions(input, 0, 2), sizes});
  return out.Emit("Resize", {out.In(input), "", "", all_sizes}, std::move(attributes));
}

Name BilinearUpSampling(NodeExport& out, int64_t scale) {
  const int64_t channels = out.declared().shape("weight")[0];
  OCTAVO_REQUIRE(channels != kUnknownDim, "it can be written only for a weight of a declared size");
  return out.Emit(
      "ConvTranspose", out.AllInputs(),
      {{"group", channels}, {"strides", Shape(2, scale)}, {"pads", Shape(4, scale / 2)}});
}

Names UpSampling(NodeExport& out) {
  const auto& params = out.node().params<UpSamplingParams>();
  if (params.sample_type == UpSamplingParams::Type::kBilinear) {
    return {BilinearUpSampling(out, params.scale)};
  }
  const OnnxAttributes repeating = {{"mode", "nearest"},
                                    {"coordinate_transformation_mode", "asymmetric"},
                                    {"nearest_mode", "floor"}};
  const auto scale = static_cast<float>(params.scale);
  Names parts = {out.Emit("Resize", {out.In(), "", out.Floats({1, 1, scale, scale})}, repeating)};
  if (out.facts().num_inputs() == 1) return parts;
  const Name sizes = out.Emit("Mul", {out.Dimensions(0, 2, 4), out.Ints({params.scale})});
  for (int i = 1; i < out.facts().num_inputs(); ++i) {
    parts.push_back(ResizeImage(out, i, sizes, repeating));
  }
  if (params.multi_input_mode == UpSamplingParams::Merge::kSum) return {out.Emit("Sum", parts)};
  return {out.Emit("Concat", parts, {{"axis", int64_t{1}}})};
}

/// The size of the output along one axis, as a list of one.
Name BilinearSize(NodeExport& out, int axis, std::optional<float> scale) {
  using enum BilinearResizeParams::Mode;
  const auto mode = out.node().params<BilinearResizeParams>().mode;
  if (const int64_t known = out.facts().output_shape()[axis]; known >= 0) return out.Ints({known});
  if (mode == kLike) return out.Dimension("like", axis);
  const auto scaled = [&](const Name& size) {
    const Name real = out.Cast(size, DType::kInt64, DType::kFloat32);
    return out.Cast(out.Emit("Mul", {real, out.Floats({*scale})}), DType::kFloat32, DType::kInt64);
  };
  const Name size = out.Dimension(0, axis);
  if (mode == kSize) return scaled(size);
  const Name odd = out.Emit("Mod", {size, out.Ints({2})});
  const Name even_down = out.Emit("Sub", {size, odd});
  const Name even_up = out.Emit("Add", {size, odd});
  if (mode == kOddScale) return out.Emit("Add", {scaled(even_down), odd});
  if (mode == kToOddDown) return out.Emit("Sub", {even_up, out.Ints({1})});
  if (mode == kToOddUp) return out.Emit("Add", {even_down, out.Ints({1})});
  return mode == kToEvenDown ? even_down : even_up;
}

Names BilinearResize(NodeExport& out) {
  const auto& params = out.node().params<BilinearResizeParams>();
  const Name sizes = out.Join(
      {BilinearSize(out, 2, params.scale_height), BilinearSize(out, 3, params.scale_width)});
  return {ResizeImage(out, 0, sizes,
                      {{"mode", "linear"},
                       {"coordinate_transformation_mode",
                        params.align_corners ? "align_corners" : "pytorch_half_pixel"}})};
}

/// The dimensions along the axes that the target has entries for.
Name ResizedDimensions(NodeExport& out, const Name& tensor) {
  return out.Emit("Gather",
                  {out.Emit("Shape", {tensor}), out.Ints(out.node().params<ResizeParams>().axes)});
}

Name AsFloat(NodeExport& out, const Name& integers) {
  return out.Cast(integers, DType::kInt64, DType::kFloat32);
}

/// Opset 13 dropped tf_half_pixel_for_nn, so the nearest inputs are picked by their indices.
/// `resized` gives only the sizes.
Name PickAsTensorFlow(NodeExport& out, const Name& resized) {
  using enum ResizeParams::Rounding;
  const auto& params = out.node().params<ResizeParams>();
  OCTAVO_REQUIRE(params.mode == ResizeParams::Mode::kNearest,
                 "ONNX has tf_half_pixel_for_nn only before opset 13, and for mode 'nearest'");
  const Name inputs = ResizedDimensions(out, out.In());
  const Name outputs = ResizedDimensions(out, resized);
  const bool by_scales = out.facts().dtype(1) == DType::kFloat32;
  const Name spans = by_scales ? out.In(1) : AsFloat(out, outputs);
  const bool rounds_up = params.nearest_mode == kCeil || params.nearest_mode == kPreferFloor;
  const float shift = params.nearest_mode == kPreferFloor  ? -0.5F
                      : params.nearest_mode == kPreferCeil ? 0.5F
                                                           : 0;
  Name picked = out.In();
  for (int64_t i = 0; i < Rank(params.axes); ++i) {
    const auto own = [&](const Name& list) { return out.Emit("Gather", {list, out.Ints({i})}); };
    const Name length = AsFloat(out, own(inputs));
    const Name unit = by_scales ? out.Floats({1}) : length;
    const Name steps = AsFloat(out, out.Count(own(outputs)));
    const Name centres = out.Emit("Mul", {out.Emit("Add", {steps, out.Floats({0.5F})}), unit});
    const Name places =
        out.Emit("Add", {out.Emit("Div", {centres, own(spans)}), out.Floats({shift})});
    const Name nearest = out.Emit("Min", {out.Emit(rounds_up ? "Ceil" : "Floor", {places}),
                                          out.Emit("Sub", {length, out.Floats({1})})});
    const Name indices = out.Emit("Where", {out.Emit("Equal", {own(spans), unit}), steps, nearest});
    picked = out.Emit("Gather", {picked, out.Cast(indices, DType::kFloat32, DType::kInt64)},
                      {{"axis", params.axes[i]}});
  }
  return picked;
}

Names Resize(NodeExport& out) {
  using enum ResizeParams::Coordinates;
  const auto& params = out.node().params<ResizeParams>();
  OnnxAttributes attributes = {{"cubic_coeff_a", params.cubic_coeff_a},
                               {"exclude_outside", int64_t{params.exclude_outside}},
                               {"antialias", int64_t{params.antialias}}};
  for (const char* name :
       {"mode", "coordinate_transformation_mode", "nearest_mode", "keep_aspect_ratio_policy"}) {
    attributes[name] = out.Text(name);
  }
  if (params.crops()) attributes["extrapolation_value"] = params.extrapolation_value;
  const bool picks = params.coordinate_transformation_mode == kTfHalfPixelForNearest;
  if (picks) attributes["coordinate_transformation_mode"] = "asymmetric";

  bool by_scales = out.facts().dtype(1) == DType::kFloat32;
  Name target = out.In(1);
  // With scales, ONNX would align the corners to a fractional size.
  if (by_scales && params.coordinate_transformation_mode == kAlignCorners) {
    const Name sizes = out.Emit("Mul", {AsFloat(out, ResizedDimensions(out, out.In())), target});
    target = out.Cast(sizes, DType::kFloat32, DType::kInt64);
    attributes.erase("keep_aspect_ratio_policy");
    by_scales = false;
  }

  // Not every runtime takes `axes`, so sizes for the last axes are completed instead.
  const int leading = out.RankOf(0) - Rank(params.axes);
  bool are_last = true;
  for (int i = 0; i < Rank(params.axes); ++i) are_last &= params.axes[i] == leading + i;
  if (are_last && leading > 0 && !by_scales && !params.crops() &&
      params.keep_aspect_ratio_policy == ResizeParams::Policy::kStretch) {
    target = out.Join({out.Dimensions(0, 0, leading), target});
  } else if (!are_last || leading > 0) {
    attributes["axes"] = params.axes;
  }
  Name roi;
  if (params.crops()) roi = params.use_region ? out.In("region") : out.Floats(params.roi);
  const Name resized = out.Emit(
      "Resize", {out.In(), roi, by_scales ? target : "", by_scales ? "" : target}, attributes);
  return {picks ? PickAsTensorFlow(out, resized) : resized};
}

}  // namespace

void AddResizeRules(ExportRules& rules) {
  rules["UpSampling"] = UpSampling;
  rules["_contrib_BilinearResize2D"] = BilinearResize;
  rules["onnx_Resize"] = Resize;
}

}  // namespace octavo::onnx_io
