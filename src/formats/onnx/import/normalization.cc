// Normalizations and softmax.

#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

float Epsilon(const NodeImport& in) { return in.Float("epsilon", 1e-5F); }

/// From the attribute "axis" to the last.
Shape TrailingAxes(const NodeImport& in, int64_t default_axis) {
  const int rank = in.RankOf(in.Input(0));
  const int first = NormalizeAxis(in.Int("axis", default_axis), rank);
  Shape axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value RootMeanSquare(NodeImport& in, const Value& x, const Shape& axes, float epsilon) {
  const Value mean = in.Reduce("mean", in.Apply("square", {x}), axes);
  return in.Apply("sqrt", {in.ApplyScalar("_plus_scalar", mean, epsilon)});
}

struct Standardized {
  Value data;
  Value mean;
  Value deviation;
};

Standardized Standardize(NodeImport& in, const Value& x, const Shape& axes, float epsilon) {
  const Value mean = in.Reduce("mean", x, axes);
  const Value centred = in.Apply("broadcast_sub", {x, mean});
  const Value deviation = RootMeanSquare(in, centred, axes, epsilon);
  return {in.Apply("broadcast_div", {centred, deviation}), mean, deviation};
}

Value ScaleAndShift(NodeImport& in, const Value& x, const Value& scale, const Value& shift) {
  return in.Apply("broadcast_add", {in.Apply("broadcast_mul", {x, scale}), shift});
}

Values BatchNormalization(NodeImport& in) {
  // Before opset 14, asking for the statistics is what turns training on.
  OCTAVO_REQUIRE(in.Int("training_mode", 0) == 0 && (in.opset() >= 14 || !in.HasOutput(1)),
                 "it is in training mode; export the model for inference");
  if (in.Int("spatial", 1) != 0 || in.RankOf(in.Input(1)) == 1) {
    return {in.Apply("BatchNorm", in.inputs(),
                     {{"eps", FormatAttribute(Epsilon(in))}, {"fix_gamma", "False"}})};
  }
  // Up to opset 8, every element of a sample may have statistics of its own.
  const Value variance = in.ApplyScalar("_plus_scalar", in.Input(4), Epsilon(in));
  const Value scale = in.Apply("broadcast_div", {in.Input(1), in.Apply("sqrt", {variance})});
  const Value centred = in.Apply("broadcast_sub", {in.Input(0), in.Input(3)});
  return {ScaleAndShift(in, centred, scale, in.Input(2))};
}

Values InstanceNormalization(NodeImport& in) {
  return {in.Apply("InstanceNorm", in.inputs(), {{"eps", FormatAttribute(Epsilon(in))}})};
}

Values LayerNormalization(NodeImport& in) {
  const Shape axes = TrailingAxes(in, -1);
  const Value scale = in.Input(1);
  const Value shift = in.Has(2) ? in.Input(2) : in.Apply("zeros_like", {scale});
  const Shape& sizes = in.DeclaredShape(scale);
  if (axes.size() == 1 && sizes.size() == 1 && sizes[0] > 1 && in.DeclaredShape(shift) == sizes &&
      !in.HasOutput(1) && !in.HasOutput(2)) {
    return {in.Apply("LayerNorm", {in.Input(0), scale, shift},
                     {{"eps", FormatAttribute(Epsilon(in))}})};
  }
  const Standardized result = Standardize(in, in.Input(0), axes, Epsilon(in));
  return {ScaleAndShift(in, result.data, scale, shift), result.mean,
          in.Apply("reciprocal", {result.deviation})};
}

/// ONNX Runtime's form of it has the inverse of the divisor as a second output.
Values RmsNormalization(NodeImport& in) {
  const Value x = in.Input(0);
  const Value gamma = in.Input(1);
  const Shape axes = TrailingAxes(in, -1);
  const Value size = RootMeanSquare(in, x, axes, Epsilon(in));
  const Shape& sizes = in.DeclaredShape(gamma);
  return {axes.size() == 1 && sizes.size() == 1 && sizes[0] > 1
              ? in.Apply("RMSNorm", {x, gamma}, {{"eps", FormatAttribute(Epsilon(in))}})
              : in.Apply("broadcast_mul", {in.Apply("broadcast_div", {x, size}), gamma}),
          in.Apply("reciprocal", {size})};
}

Values GroupNormalization(NodeImport& in) {
  const int64_t groups = in.Attribute<int64_t>("num_groups");
  const int rank = in.RankOf(in.Input(0));
  OCTAVO_REQUIRE(groups > 0 && rank >= 2, "it needs groups and an input with channels");
  const Value grouped = in.Reshape(in.Input(0), {0, groups, -1});
  const Value standard = Standardize(in, grouped, {2}, Epsilon(in)).data;
  const auto affine = [&](const Value& x) {
    Shape along_channels(in.RankOf(x) - 1, 1);
    along_channels[0] = -1;
    return ScaleAndShift(in, x, in.Reshape(in.Input(1), along_channels),
                         in.Reshape(in.Input(2), along_channels));
  };
  const auto ungrouped = [&](const Value& x) { return in.Apply("reshape_like", {x, in.Input(0)}); };
  // Before opset 21 the scale and shift have an entry for each group, not each channel.
  return {in.opset() < 21 ? ungrouped(affine(standard)) : affine(ungrouped(standard))};
}

Values MeanVarianceNormalization(NodeImport& in) {
  const Shape axes = in.HasAttribute("axes") ? in.Ints("axes") : Shape{0, 2, 3};
  const Term centred = InputTerm(in, 0) - InputTerm(in, 0).Reduce("mean", axes, true);
  const Term deviation = centred.Apply("square").Reduce("mean", axes, true).Apply("sqrt");
  return {centred / (deviation + in.Float("epsilon", 1e-9F))};
}

Values LpNormalization(NodeImport& in) {
  const int64_t order = in.Int("p", 2);
  OCTAVO_REQUIRE(order == 1 || order == 2, "p must be 1 or 2, not ", order);
  // It sums in double precision, where the squares of tiny numbers are not lost.
  Value norm = in.Apply("norm", {in.Input(0)},
                        {{"ord", FormatAttribute(order)},
                         {"axis", FormatAttribute(in.Int("axis", -1))},
                         {"keepdims", "True"}});
  // A vector of zeros stays as it is.
  norm = in.ApplyScalar("_maximum_scalar", norm, std::numeric_limits<float>::min());
  return {in.Apply("broadcast_div", {in.Input(0), norm})};
}

Values Lrn(NodeImport& in) {
  return {in.Apply("LRN", {in.Input(0)},
                   {{"alpha", FormatAttribute(in.Float("alpha", 1e-4F))},
                    {"beta", FormatAttribute(in.Float("beta", 0.75F))},
                    {"knorm", FormatAttribute(in.Float("bias", 1))},
                    {"nsize", FormatAttribute(in.Attribute<int64_t>("size"))}})};
}

ImportRule Softmax(const std::string& op) {
  return [op](NodeImport& in) -> Values {
    const auto along = [&](const Value& x, int64_t axis) {
      return in.Apply(op, {x}, {{"axis", FormatAttribute(axis)}});
    };
    const Value x = in.Input(0);
    // QLinearSoftmax names the opset that it follows.
    if (in.Int("opset", in.opset()) >= 13) return {along(x, in.Int("axis", -1))};
    // Earlier opsets take all the trailing axes as one.
    const int64_t axis = TrailingAxes(in, in.HasAttribute("opset") ? -1 : 1).front();
    const Shape& shape = in.ShapeOf(x);
    if (Product(shape, static_cast<int>(axis) + 1, Rank(shape)) == 1) return {along(x, axis)};
    Shape merged(axis + 1, 0);
    merged.back() = -1;
    return {in.Apply("reshape_like", {along(in.Reshape(x, merged), axis), x})};
  };
}

}  // namespace

void AddNormalizationRules(ImportRules& rules) {
  rules["BatchNormalization"] = BatchNormalization;
  rules["InstanceNormalization"] = InstanceNormalization;
  rules["LayerNormalization"] = LayerNormalization;
  rules["RMSNormalization"] = rules["SimplifiedLayerNormalization"] = RmsNormalization;
  rules["GroupNormalization"] = GroupNormalization;
  rules["MeanVarianceNormalization"] = MeanVarianceNormalization;
  rules["LpNormalization"] = LpNormalization;
  rules["LRN"] = Lrn;
  rules["Softmax"] = Softmax("softmax");
  rules["LogSoftmax"] = Softmax("log_softmax");
}

}  // namespace octavo::onnx_io
