// What ONNX Runtime's dynamic quantization writes, and what its optimizer makes of that.

#include "formats/onnx/import/integer_products.h"

#include "formats/onnx/import/attention_parts.h"
#include "formats/onnx/import/layers.h"

namespace octavo::onnx_io {
namespace {

/// Two tensors of codes and then their zero points, which are 0 where `operands` has none.
Values WithZeroPoints(NodeImport& in, Values operands) {
  for (const size_t i : {0, 1}) {
    if (operands[i + 2].node == nullptr) operands[i + 2] = in.Scalar(0, in.TypeOf(operands[i]));
  }
  return operands;
}

Values IntegerOperands(NodeImport& in) {
  return WithZeroPoints(in, {in.Input(0), in.Input(1), in.InputIfGiven(2), in.InputIfGiven(3)});
}

Values DynamicQuantizeMatMul(NodeImport& in) {
  const Values a = in.ApplyAll("onnx_DynamicQuantizeLinear", {in.Input(0)});
  const Value product =
      RealProduct(in, {a[0], a[1], a[2]}, {in.Input(1), in.Input(2), in.InputIfGiven(3)});
  return {AddIfGiven(in, product, in.InputIfGiven(4))};
}

Values MatMulIntegerToFloat(NodeImport& in) {
  const Value product = RealProduct(in, {in.Input(0), in.Input(2), in.InputIfGiven(4)},
                                    {in.Input(1), in.Input(3), in.InputIfGiven(5)});
  return {AddIfGiven(in, product, in.InputIfGiven(6))};
}

}  // namespace

Value RealProduct(NodeImport& in, const ScaledCodes& a, const ScaledCodes& b) {
  const Value sums = in.Apply("onnx_MatMulInteger",
                              WithZeroPoints(in, {a.codes, b.codes, a.zero_point, b.zero_point}));
  return in.Apply("broadcast_mul",
                  {in.Cast(sums, DType::kFloat32), in.Apply("broadcast_mul", {a.scale, b.scale})});
}

void AddIntegerProductRules(ImportRules& rules) {
  rules["DynamicQuantizeLinear"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_DynamicQuantizeLinear", in.inputs());
  };
  rules["MatMulInteger"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_MatMulInteger", IntegerOperands(in));
  };
  rules["ConvInteger"] = [](NodeImport& in) {
    const Attributes attributes = ConvolutionAttributes(in);
    return in.ApplyAll("onnx_ConvInteger", IntegerOperands(in), attributes);
  };
  rules["com.microsoft.DynamicQuantizeMatMul"] = DynamicQuantizeMatMul;
  rules["com.microsoft.MatMulIntegerToFloat"] = MatMulIntegerToFloat;
}

}  // namespace octavo::onnx_io
