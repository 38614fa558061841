// Operators that draw random numbers.

#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

/// Standard numbers of the distribution, in a shape that is given as a list.
Term Draw(NodeImport& in, const char* distribution, const Value& shape) {
  Attributes attributes = {{"distribution", distribution}};
  if (in.HasAttribute("seed")) attributes["seed"] = FormatAttribute(in.Float("seed", 0));
  const Value& trigger = in.importer().changing_value();
  return TermOf(in, in.Apply("onnx_Random", {trigger.node ? trigger : shape, shape}, attributes));
}

Value ShapeToFill(NodeImport& in) {
  OCTAVO_REQUIRE(TypeAttribute(in, "dtype", DType::kFloat32) == DType::kFloat32,
                 "it gives only floats");
  if (in.node().op.ends_with("Like")) return InputTerm(in, 0).Dimensions();
  return in.IntList(in.Attribute<Shape>("shape"));
}

Values RandomNormal(NodeImport& in) {
  return {Draw(in, "normal", ShapeToFill(in)) * in.Float("scale", 1) + in.Float("mean", 0)};
}

Values RandomUniform(NodeImport& in) {
  const double low = in.Float("low", 0);
  return {Draw(in, "uniform", ShapeToFill(in)) * (in.Float("high", 1) - low) + low};
}

Values Bernoulli(NodeImport& in) {
  const Term chances = InputTerm(in, 0);
  return {in.Cast(Draw(in, "uniform", chances.Dimensions()).Is("lesser", chances),
                  TypeAttribute(in, "dtype", DType::kFloat32))};
}

/// A draw's class is the number of running sums that it reaches.
Values Multinomial(NodeImport& in) {
  const Term logits = InputTerm(in, 0);
  OCTAVO_REQUIRE(in.RankOf(logits) == 2, "the input must be (batch, classes), not ",
                 in.DeclaredShape(logits));
  const Term sums = logits.Apply("softmax").Apply("cumsum", {}, {{"axis", "1"}}).Unsqueeze(1);
  const Term shape =
      Concatenated({logits.Extent(0), logits.List({in.Int("sample_size", 1), 1})}, 0);
  // Rounding may leave the last sum short of 1.
  const Term reached = Draw(in, "uniform", shape).Is("greater_equal", sums / sums.At(2, -1));
  return {in.Cast(reached.Cast(DType::kInt64).Reduce("sum", {2}),
                  TypeAttribute(in, "dtype", DType::kInt32))};
}

}  // namespace

void AddRandomRules(ImportRules& rules) {
  rules["RandomNormal"] = rules["RandomNormalLike"] = RandomNormal;
  rules["RandomUniform"] = rules["RandomUniformLike"] = RandomUniform;
  rules["Bernoulli"] = Bernoulli;
  rules["Multinomial"] = Multinomial;
}

}  // namespace octavo::onnx_io
