// Quantized models. Everything here becomes float operators between pairs of quantize_v2 and
// dequantize, which LowerQdq then turns into quantized operators.

#include <algorithm>
#include <numeric>

#include "core/dtype.h"
#include "core/range.h"
#include "core/shape.h"
#include "formats/onnx/import/importer.h"
#include "graph/quantize_graph_pass.h"

namespace octavo::onnx_io {
namespace {

/// How the codes of one tensor map to real numbers.
struct Scaling {
  Value scale;
  /// Null stands for 0.
  Value zero_point;
  /// Along which a list of scales runs.
  int64_t axis = 1;
  /// How many neighbours along the axis share a scale, if the scales have the data's rank.
  int64_t block_size = 0;
};

/// The scale is input `index`, and the zero point the next.
Scaling ScalingAt(const NodeImport& in, size_t index, int64_t axis = 1) {
  return {in.Input(index), in.Has(index + 1) ? in.Input(index + 1) : Value{}, axis};
}

/// Those of a constant 8-bit scaling that is the same for the whole tensor.
std::optional<QuantParams> UniformParams(const Scaling& scaling, DType dtype) {
  const auto is_number = [](const Value& value) {
    return ConstantOf(value) != nullptr && ConstantOf(value)->size() == 1;
  };
  const bool has_zero_point = scaling.zero_point.node != nullptr;
  if (!Is8Bit(dtype) || !is_number(scaling.scale) ||
      (has_zero_point && !is_number(scaling.zero_point))) {
    return std::nullopt;
  }
  const Shape zero_point = has_zero_point ? ToInts(*ConstantOf(scaling.zero_point)) : Shape{0};
  OCTAVO_REQUIRE(zero_point[0] >= INT8_MIN && zero_point[0] <= UINT8_MAX, "the zero point ",
                 zero_point[0], " is no 8-bit code");
  return QuantParams{ToFloat(*ConstantOf(scaling.scale)), static_cast<int32_t>(zero_point[0])};
}

/// A scale or zero point as floats that broadcast against `data`.
Value Aligned(NodeImport& in, const Value& parameter, const Scaling& scaling, const Value& data) {
  Value real = in.Cast(parameter, DType::kFloat32);
  if (in.RankOf(real) == 0) return real;
  if (scaling.block_size > 0) {
    const Value repeated = in.Apply("repeat", {real},
                                    {{"repeats", FormatAttribute(scaling.block_size)},
                                     {"axis", FormatAttribute(scaling.axis)}});
    return in.Apply("slice_like", {repeated, data});
  }
  if (in.ShapeOf(real) == Shape{1}) return in.Reshape(real, {});
  Shape shape(in.RankOf(data) - NormalizeAxis(scaling.axis, in.RankOf(data)), 1);
  shape[0] = -1;
  return in.Reshape(real, shape);
}

/// `real` after a round trip through 8 bits. Signed codes run as unsigned ones, 128 higher.
Value RoundTrip(NodeImport& in, const Value& real, DType dtype, QuantParams params) {
  if (dtype == DType::kInt8) params.zero_point += 128;
  const Attributes encoding = EncodingAttributes(ExplicitEncoding(DType::kUInt8, params));
  return in.Apply("dequantize", in.ApplyAll("quantize_v2", {real}, encoding));
}

/// The arithmetic drops out of the graph if only Dequantize reads its result.
Value Quantize(NodeImport& in, const Value& real, const Scaling& scaling, DType dtype) {
  const Value x = in.Cast(real, DType::kFloat32);
  const Value scaled = in.Apply("broadcast_div", {x, Aligned(in, scaling.scale, scaling, x)});
  Value steps = in.Apply("round_half_even", {scaled});
  if (scaling.zero_point.node != nullptr) {
    steps = in.Apply("broadcast_add", {steps, Aligned(in, scaling.zero_point, scaling, x)});
  }
  const Value codes = in.Cast(steps, dtype);  // It saturates.
  const std::optional<QuantParams> params = UniformParams(scaling, dtype);
  if (params && ConstantOf(x) == nullptr) in.SetRounded(codes, {x, *params});
  return codes;
}

Value Quantize(NodeImport& in, const Value& real, const Scaling& scaling) {
  const bool has_zero_point = scaling.zero_point.node != nullptr;
  return Quantize(in, real, scaling,
                  has_zero_point ? in.TypeOf(scaling.zero_point) : DType::kUInt8);
}

Value Dequantize(NodeImport& in, const Value& codes, const Scaling& scaling) {
  const DType dtype = in.TypeOf(codes);
  const std::optional<QuantParams> params = UniformParams(scaling, dtype);
  if (const Rounded* rounded = in.FindRounded(codes); rounded && rounded->params == params) {
    return RoundTrip(in, rounded->real, dtype, *params);
  }
  Value steps = in.Cast(codes, DType::kFloat32);
  if (scaling.zero_point.node != nullptr) {
    steps = in.Apply("broadcast_sub", {steps, Aligned(in, scaling.zero_point, scaling, codes)});
  }
  const Value real = in.Apply("broadcast_mul", {steps, Aligned(in, scaling.scale, scaling, codes)});
  return params && ConstantOf(real) == nullptr ? RoundTrip(in, real, dtype, *params) : real;
}

Scaling OwnScaling(const NodeImport& in) {
  Scaling scaling = ScalingAt(in, 1, in.Int("axis", 1));
  scaling.block_size = in.Int("block_size", 0);
  return scaling;
}

Values QuantizeLinear(NodeImport& in) {
  const int64_t code = in.Int("output_dtype", 0);
  if (code == 0) return {Quantize(in, in.Input(0), OwnScaling(in))};
  const std::optional<DType> dtype = FromOnnxTypeCode(code);
  OCTAVO_REQUIRE(dtype && !IsFloat(*dtype), "the element type number ", code, " is not supported");
  return {Quantize(in, in.Input(0), OwnScaling(in), *dtype)};
}

/// The real values of the input at `index`, which its scale and zero point follow.
Value RealInput(NodeImport& in, size_t index, int64_t axis = 1) {
  return Dequantize(in, in.Input(index), ScalingAt(in, index + 1, axis));
}

/// An int32 bias, in steps of the data's scale times the weight's, and QGemm's alpha.
Value RealBias(NodeImport& in, size_t index) {
  const Value scale = in.Apply("broadcast_mul", {in.Input(1), in.Input(4)});
  return Dequantize(
      in, in.Input(index),
      {.scale = in.ApplyScalar("_mul_scalar", scale, in.Float("alpha", 1)), .axis = -1});
}

/// A QLinear operator: `rule` on the real values of its inputs, with the result quantized by the
/// scale at `output_scale`.
ImportRule QLinear(const ImportRule& rule, size_t output_scale,
                   const std::function<Values(NodeImport&)>& real_inputs) {
  return [=](NodeImport& in) -> Values {
    const bool writes_float = !in.Has(output_scale);
    const Scaling scaling = writes_float ? Scaling{} : ScalingAt(in, output_scale);
    const DType dtype = in.TypeOf(in.Has(output_scale + 1) ? scaling.zero_point : in.Input(0));
    in.ReplaceInputs(real_inputs(in));
    const Value real = rule(in).front();
    return {writes_float ? real : Quantize(in, real, scaling, dtype)};
  };
}

Values OneInput(NodeImport& in) { return {RealInput(in, 0)}; }
Values TwoInputs(NodeImport& in) { return {RealInput(in, 0, -2), RealInput(in, 3, -1)}; }

Values LayerInputs(NodeImport& in, int64_t weight_axis, size_t bias) {
  Values inputs = {RealInput(in, 0), RealInput(in, 3, weight_axis)};
  if (in.Has(bias)) inputs.push_back(RealBias(in, bias));
  return inputs;
}

Values ConcatInputs(NodeImport& in) {
  Values inputs;
  for (size_t index = 2; index < in.num_inputs(); index += 3)
    inputs.push_back(RealInput(in, index));
  return inputs;
}

/// Makes an operator that moves rounded codes move their real values, so that the two stay tied.
ImportRule OnRealValues(const ImportRule& rule) {
  return [rule](NodeImport& in) {
    const Rounded* rounded = in.FindRounded(in.Input(0));
    const bool writes_others =
        (in.node().op == "MaxPool" && in.HasOutput(1)) ||
        in.Text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
    if (rounded == nullptr || writes_others) return rule(in);
    const DType dtype = in.TypeOf(in.Input(0));
    const QuantParams params = rounded->params;
    Values inputs = {RoundTrip(in, rounded->real, dtype, params)};
    for (size_t i = 1; i < in.num_inputs(); ++i)
      inputs.push_back(in.Has(i) ? in.Input(i) : Value{});
    in.ReplaceInputs(std::move(inputs));
    Values results = rule(in);
    for (Value& result : results) {
      result = Quantize(in, result, {in.Scalar(params.scale), in.Scalar(params.zero_point, dtype)});
    }
    return results;
  };
}

/// For pooling that may have its channels last.
ImportRule InEitherLayout(const ImportRule& rule) {
  return [rule](NodeImport& in) -> Values {
    if (in.Int("channels_last", 0) == 0) return rule(in);
    Shape axes(std::max(in.RankOf(in.Input(0)), 2));
    std::iota(axes.begin(), axes.end(), 0);
    Shape back = axes;
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    std::rotate(back.begin() + 1, back.begin() + 2, back.end());
    in.ReplaceInputs({in.Transpose(in.Input(0), axes)});
    return {in.Transpose(rule(in).front(), back)};
  };
}

Values WhereInputs(NodeImport& in) { return {in.Input(0), RealInput(in, 1), RealInput(in, 4)}; }

ImportRule Applying(const char* op) {
  return [op](NodeImport& in) { return in.ApplyAll(op, in.inputs()); };
}

}  // namespace

void AddQuantizationRules(ImportRules& rules) {
  rules["QuantizeLinear"] = rules["com.microsoft.QuantizeLinear"] = QuantizeLinear;
  rules["DequantizeLinear"] = rules["com.microsoft.DequantizeLinear"] = [](NodeImport& in) {
    return Values{Dequantize(in, in.Input(0), OwnScaling(in))};
  };
  rules["QLinearConv"] =
      QLinear(rules["Conv"], 6, [](NodeImport& in) { return LayerInputs(in, 0, 8); });
  rules["QLinearMatMul"] = QLinear(rules["MatMul"], 6, TwoInputs);

  // ONNX Runtime's quantizer writes these beside the standard ones.
  rules["com.microsoft.QGemm"] = QLinear(rules["Gemm"], 7, [](NodeImport& in) {
    return LayerInputs(in, in.Int("transB", 0) != 0 ? 0 : 1, 6);
  });
  rules["com.microsoft.QLinearAdd"] = QLinear(Applying("broadcast_add"), 6, TwoInputs);
  rules["com.microsoft.QLinearMul"] = QLinear(Applying("broadcast_mul"), 6, TwoInputs);
  rules["com.microsoft.QLinearConcat"] = QLinear(rules["Concat"], 0, ConcatInputs);
  rules["com.microsoft.QLinearWhere"] = QLinear(rules["Where"], 7, WhereInputs);
  for (const std::string op :
       {"AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax"}) {
    rules["com.microsoft.QLinear" + op] = QLinear(InEitherLayout(rules[op]), 3, OneInput);
  }

  for (const char* op :
       {"Flatten", "Identity", "MaxPool", "Reshape", "Slice", "Split", "Squeeze", "Transpose",
        "Unsqueeze", "Resize", "DepthToSpace", "SpaceToDepth", "Gather"}) {
    rules[op] = OnRealValues(rules[op]);
  }
}

}  // namespace octavo::onnx_io
