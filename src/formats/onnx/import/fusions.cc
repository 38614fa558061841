// What ONNX Runtime's optimizers fuse round attention, as plain operators.

#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/import/attention_parts.h"
#include "formats/onnx/import/layers.h"

namespace octavo::onnx_io {
namespace {

float FusedEpsilon(const NodeImport& in) { return in.Float("epsilon", 1e-12F); }

Value Normalized(NodeImport& in, const std::string& op, const Values& inputs) {
  return in.Apply(op, inputs, {{"eps", FormatAttribute(FusedEpsilon(in))}});
}

Value InverseRms(NodeImport& in, const Value& x) {
  const Value mean = in.Reduce("mean", in.Apply("square", {x}), {-1});
  return in.Apply("reciprocal",
                  {in.Apply("sqrt", {in.ApplyScalar("_plus_scalar", mean, FusedEpsilon(in))})});
}

/// The bias comes first, so that it folds into the layer before it.
Value SkipSum(NodeImport& in, size_t bias) {
  const Value biased = AddIfGiven(in, in.Input(0), in.InputIfGiven(bias));
  return in.AsOutput(3, in.Apply("broadcast_add", {biased, in.Input(1)}));
}

Values SkipLayerNormalization(NodeImport& in) {
  const Value sum = SkipSum(in, 4);
  const Value beta = in.Has(3) ? in.Input(3) : in.Apply("zeros_like", {in.Input(2)});
  const Value mean = in.Reduce("mean", sum, {-1});
  return {Normalized(in, "LayerNorm", {sum, in.Input(2), beta}), mean,
          InverseRms(in, in.Apply("broadcast_sub", {sum, mean})), sum};
}

Values SkipSimplifiedLayerNormalization(NodeImport& in) {
  const Value sum = SkipSum(in, 3);
  const Value factor = InverseRms(in, sum);
  return {Normalized(in, "RMSNorm", {sum, in.Input(2)}), in.Apply("zeros_like", {factor}), factor,
          sum};
}

/// How many real tokens each sample has.
Value MaskIndex(NodeImport& in) {
  const Value mask = in.Has(7) ? in.Input(7) : in.Apply("zeros_like", {in.Input(0)});
  const Value real = in.Apply("broadcast_equal", {mask, in.Scalar(1, in.TypeOf(mask))});
  return in.Cast(in.Reduce("sum", real, {1}, false), DType::kInt32);
}

/// `real(index, x)` gives the floats of what has been taken from the parameter at that input.
Values EmbedAndNormalize(NodeImport& in, const Value& given_positions,
                         const std::function<Value(size_t, const Value&)>& real) {
  OCTAVO_REQUIRE(in.RankOf(in.Input(0)) == 2, "input_ids must be (batch, tokens), not ",
                 in.DeclaredShape(in.Input(0)));
  const auto rows = [&](size_t table, const Value& ids) {
    return real(table,
                in.Apply("take", {in.Input(table), ids}, {{"axis", "0"}, {"mode", "raise"}}));
  };
  const Value positions =
      given_positions.node != nullptr ? given_positions : in.Indices(in.Input(0), 1);
  const Value words = rows(2, in.Input(0));
  Value sum = in.Apply("broadcast_add", {words, rows(3, positions)});
  if (in.Has(1) || in.Has(4)) sum = in.Apply("broadcast_add", {sum, rows(4, in.Input(1))});
  sum = in.AsOutput(2, sum);
  return {Normalized(in, "LayerNorm", {sum, real(5, in.Input(5)), real(6, in.Input(6))}),
          MaskIndex(in), sum};
}

Values EmbedLayerNormalization(NodeImport& in) {
  return EmbedAndNormalize(in, in.InputIfGiven(8), [](size_t, const Value& x) { return x; });
}

/// The five parameters are codes. Their scales are inputs 8 to 12, and their zero points follow.
Values QEmbedLayerNormalization(NodeImport& in) {
  return EmbedAndNormalize(in, {}, [&](size_t index, const Value& codes) {
    const Value steps = in.Apply("broadcast_sub", {in.Cast(codes, DType::kFloat32),
                                                   in.Cast(in.Input(index + 11), DType::kFloat32)});
    return in.Apply("broadcast_mul", {steps, in.Input(index + 6)});
  });
}

/// Of the first input plus the second, if there is one.
ImportRule BiasedActivation(const char* type) {
  return [type](NodeImport& in) {
    const Value sum = AddIfGiven(in, in.Input(0), in.InputIfGiven(1));
    return Values{in.Apply("Activation", {sum}, {{"act_type", type}})};
  };
}

Values QuickGelu(NodeImport& in) {
  return {in.Apply("Activation", {in.Input(0)},
                   {{"act_type", "swish"}, {"alpha", FormatAttribute(in.Float("alpha", 1.702F))}})};
}

Value FusedMatMulOperand(NodeImport& in, size_t index, const std::string& letter) {
  Shape axes(in.RankOf(in.Input(index)));
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() < 2) return in.Input(index);
  // The rows come first, and the batch axes after them.
  if (in.Int("transBatch" + letter, 0) != 0)
    std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  if (in.Int("trans" + letter, 0) != 0) std::swap(axes.back(), axes.end()[-2]);
  return std::ranges::is_sorted(axes) ? in.Input(index) : in.Transpose(in.Input(index), axes);
}

Values FusedMatMul(NodeImport& in) {
  const Value a = FusedMatMulOperand(in, 0, "A");
  const Value product = MatrixProduct(in, a, FusedMatMulOperand(in, 1, "B"));
  const float alpha = in.Float("alpha", 1);
  return {alpha == 1 ? product : in.ApplyScalar("_mul_scalar", product, alpha)};
}

Values FusedGemm(NodeImport& in) {
  const Value product = AllImportRules().at("Gemm")(in).front();
  const std::string name = in.Attribute<std::string>("activation");
  if (name == "LeakyRelu") {
    const std::string slope = FormatAttribute(in.Float("activation_alpha", 0.01F));
    return {in.Apply("LeakyReLU", {product}, {{"act_type", "leaky"}, {"slope", slope}})};
  }
  for (const auto& [onnx, octavo] : kActivations) {
    if (name == onnx) return {in.Apply("Activation", {product}, {{"act_type", octavo}})};
  }
  Fail("the activation ", Quote(name), " is not supported");
}

}  // namespace

void AddFusionRules(ImportRules& rules) {
  rules["com.microsoft.SkipLayerNormalization"] = SkipLayerNormalization;
  rules["com.microsoft.SkipSimplifiedLayerNormalization"] = SkipSimplifiedLayerNormalization;
  rules["com.microsoft.EmbedLayerNormalization"] = EmbedLayerNormalization;
  rules["com.microsoft.QEmbedLayerNormalization"] = QEmbedLayerNormalization;
  rules["com.microsoft.Gelu"] = rules["com.microsoft.BiasGelu"] = BiasedActivation("gelu");
  rules["com.microsoft.FastGelu"] = BiasedActivation("gelu_tanh");
  rules["com.microsoft.QuickGelu"] = QuickGelu;
  rules["com.microsoft.FusedMatMul"] = FusedMatMul;
  rules["com.microsoft.FusedGemm"] = FusedGemm;
}

}  // namespace octavo::onnx_io
