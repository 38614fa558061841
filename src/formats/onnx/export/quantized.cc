// The rounding in a simulated quantized model, as QuantizeLinear and DequantizeLinear.

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "formats/onnx/export/qdq_form.h"
#include "operator/quantization/convert/fake_quantize.h"

namespace octavo::onnx_io {
namespace {

/// Constant data with constant integer parameters: the file holds its codes.
Name StoredCodes(NodeExport& out, DType dtype) {
  const auto& params = out.node().params<FakeQuantizeParams>();
  const Tensor& data = *out.facts().constant(0);
  const Tensor& scales = *out.facts().constant(1);
  const Tensor zero_points = out.facts().constant(2)->As(DType::kFloat64);
  const bool per_channel = params.axis && scales.size() > 1;
  const int axis = per_channel ? NormalizeAxis(*params.axis, data.rank()) : 0;
  const int64_t inner = per_channel ? Product(data.shape(), axis + 1, data.rank()) : 1;

  std::vector<int32_t> codes(data.size());
  const std::span<const float> reals = data.values<float>();
  for (int64_t i = 0; i < data.size(); ++i) {
    const int64_t channel = i / inner % scales.size();
    const double code = std::nearbyint(double{reals[i]} / scales.values<float>()[channel]) +
                        zero_points.values<double>()[channel];
    OCTAVO_REQUIRE(!std::isnan(code), "a weight is not a number");
    codes[i] = static_cast<int32_t>(std::clamp<double>(code, params.quant_min, params.quant_max));
  }
  const Shape shape = per_channel ? Shape{scales.size()} : Shape{};
  return out.Emit(
      "DequantizeLinear",
      {out.Constant(Tensor(data.shape(), codes).As(dtype)), out.Constant(scales.Reshaped(shape)),
       out.Constant(zero_points.As(dtype).Reshaped(shape))},
      {{"axis", int64_t{axis}}});
}

/// For limits, or parameters, that QuantizeLinear cannot have.
Name SpelledOut(NodeExport& out) {
  const auto& params = out.node().params<FakeQuantizeParams>();
  Shape shape(params.axis ? out.RankOf(0) - out.Axis("axis") : 0, 1);
  if (params.axis) shape[0] = -1;
  const Name scale = out.Reshape(out.In(1), shape);
  const Name zero_point =
      out.Reshape(out.Cast(out.In(2), out.facts().dtype(2), DType::kFloat32), shape);
  const Name steps = out.Emit("Round", {out.Emit("Div", {out.In(), scale})});
  const Name codes = out.Emit("Clip", {out.Emit("Add", {steps, zero_point}),
                                       out.Scalar(static_cast<double>(params.quant_min)),
                                       out.Scalar(static_cast<double>(params.quant_max))});
  return out.Emit("Mul", {out.Emit("Sub", {codes, zero_point}), scale});
}

Names FakeQuantize(NodeExport& out) {
  const auto& params = out.node().params<FakeQuantizeParams>();
  OCTAVO_REQUIRE(
      params.round_mode == affine::RoundMode::kHalfEven && !IsFloat(out.facts().dtype(2)),
      "ONNX rounds half to even only, and to an integer zero point");
  const std::optional<DType> dtype = CodeType(out.node());
  const auto is_constant = [](const Value& input) { return ConstantOf(input) != nullptr; };
  if (dtype && std::ranges::all_of(out.node().inputs(), is_constant))
    return {StoredCodes(out, *dtype)};
  if (const std::optional<Grid> grid = GridOf(out.node())) return {out.Round(out.In(), *grid)};
  return {SpelledOut(out)};
}

/// What ToQuantParams gives, for a range that is known only at run time.
Names ScaleAndZeroPoint(NodeExport& out, const Name& min, const Name& max, DType dtype) {
  OCTAVO_REQUIRE(Is8Bit(dtype), "cannot write ", dtype, " data with a run-time range as ONNX");
  const auto number = [&](double value) { return out.Scalar(value, DType::kFloat32); };
  const Name below = out.Emit("Max", {out.Emit("Neg", {out.Reshape(min, {})}), number(0)});
  const Name above = out.Emit("Max", {out.Reshape(max, {}), number(0)});
  const bool is_signed = dtype == DType::kInt8;
  const Name width = out.Emit(is_signed ? "Max" : "Add", {below, above});
  const Name scale = out.Emit("Max", {out.Emit("Div", {width, number(is_signed ? 127 : 255)}),
                                      number(ToQuantParams({}, dtype).scale)});
  if (is_signed) return {scale, out.Scalar(0, dtype)};
  const Name steps = out.Emit("Round", {out.Emit("Div", {below, scale})});
  return {scale, out.Cast(steps, DType::kFloat32, dtype)};
}

Names Quantize(NodeExport& out) {
  const auto extreme = [&](const char* op) {
    return out.Reshape(out.Emit(op, {out.In()}, {{"keepdims", int64_t{0}}}), {1});
  };
  const bool has_range = out.node().Is("quantize");
  const Name min = has_range ? out.In(1) : extreme("ReduceMin");
  const Name max = has_range ? out.In(2) : extreme("ReduceMax");
  const Names params = ScaleAndZeroPoint(out, min, max, out.facts().output_dtype());
  return {out.Emit("QuantizeLinear", {out.In(), params[0], params[1]}), min, max};
}

Names Dequantize(NodeExport& out) {
  const Names params = ScaleAndZeroPoint(out, out.In(1), out.In(2), out.facts().dtype(0));
  return {out.Emit("DequantizeLinear", {out.In(), params[0], params[1]})};
}

}  // namespace

void AddQuantizationRules(ExportRules& rules) {
  rules["fake_quantize"] = FakeQuantize;
  // A simulated model has these only where a range is found at run time.
  rules["quantize"] = rules["quantize_v2"] = Quantize;
  rules["dequantize"] = Dequantize;
}

}  // namespace octavo::onnx_io
