// Arithmetic, comparisons, casts and activations.

#include <algorithm>
#include <limits>

#include "core/shape.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Whether the value is one constant float that leaves the shape of `other` as it is.
bool IsNumberFor(const NodeImport& in, const Value& value, const Value& other) {
  const Tensor* constant = ConstantOf(value);
  return constant != nullptr && constant->size() == 1 && constant->dtype() == DType::kFloat32 &&
         in.TypeOf(other) == DType::kFloat32 &&
         (constant->rank() == 0 || constant->rank() <= in.RankOf(other));
}

Value Arithmetic(NodeImport& in, std::string_view op, const Value& a, const Value& b) {
  const ArithmeticCounterpart& forms = *std::ranges::find(
      kArithmetic, op, [](const auto& entry) { return std::string_view(entry.onnx); });
  if (IsNumberFor(in, b, a)) return in.ApplyScalar(forms.scalar, a, ToFloat(*ConstantOf(b)));
  if (IsNumberFor(in, a, b)) {
    return in.ApplyScalar(forms.reversed_scalar, b, ToFloat(*ConstantOf(a)));
  }
  return in.Apply(forms.broadcast, {a, b});
}

/// Applies the operator from left to right over any number of inputs.
Value Accumulate(NodeImport& in, std::string_view op) {
  const Values& inputs = in.inputs();
  Value result = inputs.front();
  for (size_t i = 1; i < inputs.size(); ++i) result = Arithmetic(in, op, result, inputs[i]);
  return result;
}

Values Pow(NodeImport& in) {
  const DType base = in.TypeOf(in.Input(0));
  // float32 holds too few of the integers.
  const bool mixes = base != DType::kFloat32 && in.TypeOf(in.Input(1)) == DType::kFloat32;
  const DType common = mixes ? DType::kFloat64 : base;
  return {in.Cast(Arithmetic(in, "Pow", in.Cast(in.Input(0), common), in.Cast(in.Input(1), common)),
                  base)};
}

Values Mod(NodeImport& in) {
  if (in.Int("fmod", 0) != 0) return in.ApplyAll("broadcast_fmod", in.inputs());
  const Term rest = TermOf(in, in.Apply("broadcast_mod", in.inputs()));
  if (in.TypeOf(rest) != DType::kFloat32) return {rest};
  // Octavo's operator gives 0 for a divisor of 0, as MXNet's does.
  return {InputTerm(in, 1).Where(rest, rest.Number(std::numeric_limits<double>::quiet_NaN()))};
}

Values Clip(NodeImport& in) {
  const Value x = in.Input(0);
  const auto is_fixed = [&](int index) {
    return !in.Has(index) || IsNumberFor(in, in.Input(index), x);
  };
  if (in.TypeOf(x) != DType::kFloat32 || !is_fixed(1) || !is_fixed(2)) {
    const Value raised = in.Has(1) ? Arithmetic(in, "Max", x, in.Input(1)) : x;
    return {in.Has(2) ? Arithmetic(in, "Min", raised, in.Input(2)) : raised};
  }
  const auto bound = [&](int index, const char* name, float none) {
    return in.Has(index) ? ToFloat(in.ConstantInput(index, name)) : in.Float(name, none);
  };
  const float high = bound(2, "max", kInfinity);
  const float low = std::min(bound(1, "min", -kInfinity), high);
  if (high == kInfinity) return {in.ApplyScalar("_maximum_scalar", x, low)};
  if (low == -kInfinity) return {in.ApplyScalar("_minimum_scalar", x, high)};
  return {
      in.Apply("clip", {x}, {{"a_min", FormatAttribute(low)}, {"a_max", FormatAttribute(high)}})};
}

Values Cast(NodeImport& in) {
  const int64_t code = in.Attribute<int64_t>("to");
  const std::optional<DType> dtype = FromOnnxTypeCode(code);
  OCTAVO_REQUIRE(dtype, "the element type number ", code, " is not supported");
  // It runs as float32, but keeps so few digits that leaving them would show.
  const Value x = *dtype == DType::kBFloat16 ? in.Cast(in.Input(0), *dtype) : in.Input(0);
  return {in.Cast(x, RunType(*dtype))};
}

Values IsInf(NodeImport& in) {
  Value x = in.Input(0);
  if (in.Int("detect_negative", 1) == 0) x = in.ApplyScalar("_maximum_scalar", x, 0);
  if (in.Int("detect_positive", 1) == 0) x = in.ApplyScalar("_minimum_scalar", x, 0);
  return {in.Cast(in.ApplyScalar("_equal_scalar", in.Apply("abs", {x}), kInfinity), DType::kBool)};
}

Value Activate(NodeImport& in, const std::string& type, Attributes attributes = {}) {
  attributes["act_type"] = type;
  return in.Apply("Activation", {in.Input(0)}, std::move(attributes));
}

Value Leaky(NodeImport& in, const Value& x, const std::string& type, float slope) {
  return in.Apply("LeakyReLU", {x}, {{"act_type", type}, {"slope", FormatAttribute(slope)}});
}

Values PRelu(NodeImport& in) {
  const Value x = in.Input(0);
  const Value slope = in.Input(1);
  if (IsNumberFor(in, slope, x)) return {Leaky(in, x, "leaky", ToFloat(*ConstantOf(slope)))};
  // ONNX aligns the slope with the last axes, and Octavo with the channels.
  const Shape& sizes = in.ShapeOf(slope);
  const int channels = 1 - (in.RankOf(x) - Rank(sizes));
  if (in.TypeOf(x) == DType::kFloat32 && channels >= 0 && channels <= 1 && channels < Rank(sizes) &&
      IsKnown(sizes) && sizes[channels] == NumElements(sizes)) {
    const Value gamma = Rank(sizes) == 1 ? slope : in.Reshape(slope, {-1});
    return {in.Apply("LeakyReLU", {x, gamma}, {{"act_type", "prelu"}})};
  }
  const Value zero = in.Scalar(0, in.TypeOf(x));
  const Value below = Arithmetic(in, "Mul", Arithmetic(in, "Min", x, zero), slope);
  return {Arithmetic(in, "Add", Arithmetic(in, "Max", x, zero), below)};
}

Values Selu(NodeImport& in) {
  const Value elu = Leaky(in, in.Input(0), "elu", in.Float("alpha", 1.67326319F));
  return {in.ApplyScalar("_mul_scalar", elu, in.Float("gamma", 1.05070102F))};
}

Values Celu(NodeImport& in) {
  const float alpha = in.Float("alpha", 1);
  const Value elu = Leaky(in, in.ApplyScalar("_div_scalar", in.Input(0), alpha), "elu", 1);
  return {in.ApplyScalar("_mul_scalar", elu, alpha)};
}

Values Gelu(NodeImport& in) {
  const std::string approximate = in.Text("approximate", "none");
  OCTAVO_REQUIRE(approximate == "none" || approximate == "tanh", "unknown approximation ",
                 Quote(approximate));
  return {Activate(in, approximate == "none" ? "gelu" : "gelu_tanh")};
}

Values HardSigmoid(NodeImport& in) {
  return {in.Apply("hard_sigmoid", {in.Input(0)},
                   {{"alpha", FormatAttribute(in.Float("alpha", 0.2F))},
                    {"beta", FormatAttribute(in.Float("beta", 0.5F))}})};
}

Values ThresholdedRelu(NodeImport& in) {
  const Value above = in.ApplyScalar("_greater_scalar", in.Input(0), in.Float("alpha", 1));
  return {in.Apply("_npi_where", {in.Cast(above, DType::kBool), in.Input(0), in.Scalar(0)})};
}

Values Shrink(NodeImport& in) {
  const Term x = TermOf(in, in.Cast(in.Input(0), DType::kFloat32));
  const float threshold = in.Float("lambd", 0.5F);
  const float bias = in.Float("bias", 0);
  const Term upper = x.Is("greater", threshold).Where(x - bias, x.Number(0));
  return {in.Cast(x.Is("lesser", -threshold).Where(x + bias, upper), in.TypeOf(in.Input(0)))};
}

/// `gate` of the first input, times the second.
ImportRule Gated(const ImportRule& gate) {
  return [gate](NodeImport& in) {
    return in.ApplyAll("broadcast_mul", {gate(in).front(), in.Input(1)});
  };
}

void AddActivations(ImportRules& rules) {
  for (const Counterpart& activation : kActivations) {
    rules[activation.onnx] = [=](NodeImport& in) {
      return Values{Activate(in, activation.octavo)};
    };
  }
  rules["Relu"] = [on_floats = rules["Relu"]](NodeImport& in) {
    return in.TypeOf(in.Input(0)) == DType::kFloat32 ? on_floats(in)
                                                     : in.ApplyAll("relu", in.inputs());
  };
  rules["HardSwish"] = [](NodeImport& in) { return Values{Activate(in, "hard_swish")}; };
  rules["Swish"] = [](NodeImport& in) {
    return Values{Activate(in, "swish", {{"alpha", FormatAttribute(in.Float("alpha", 1))}})};
  };
  rules["LeakyRelu"] = [](NodeImport& in) {
    return Values{Leaky(in, in.Input(0), "leaky", in.Float("alpha", 0.01F))};
  };
  rules["Elu"] = [](NodeImport& in) {
    return Values{Leaky(in, in.Input(0), "elu", in.Float("alpha", 1))};
  };
  rules["PRelu"] = PRelu;
  rules["Selu"] = Selu;
  rules["Celu"] = Celu;
  rules["Gelu"] = Gelu;
  rules["HardSigmoid"] = HardSigmoid;
  rules["ThresholdedRelu"] = ThresholdedRelu;
  rules["Clip"] = Clip;
  rules["Shrink"] = Shrink;
  rules["SwiGLU"] = Gated(rules["Swish"]);
  rules["GeGLU"] = Gated(Gelu);
}

void AddArithmetic(ImportRules& rules) {
  for (const Counterpart& unary : kUnaryOperators) {
    rules[unary.onnx] = [=](NodeImport& in) { return in.ApplyAll(unary.octavo, in.inputs()); };
  }
  rules["Add"] = rules["Sub"] = rules["Mul"] = rules["Div"] = [](NodeImport& in) {
    return Values{Arithmetic(in, in.node().op, in.Input(0), in.Input(1))};
  };
  rules["Max"] = rules["Min"] = [](NodeImport& in) { return Values{Accumulate(in, in.node().op)}; };
  rules["Sum"] = [](NodeImport& in) { return Values{Accumulate(in, "Add")}; };
  rules["Mean"] = [](NodeImport& in) {
    const auto count = static_cast<float>(in.inputs().size());
    return Values{in.ApplyScalar("_div_scalar", Accumulate(in, "Add"), count)};
  };
  rules["Pow"] = Pow;
  rules["Mod"] = Mod;
  rules["Log1p"] = [](NodeImport& in) { return in.ApplyAll("log1p", in.inputs()); };
  rules["Expm1"] = [](NodeImport& in) { return in.ApplyAll("expm1", in.inputs()); };
}

ImportRule Predicate(const std::string& op) {
  return [op](NodeImport& in) { return Values{in.Cast(in.Apply(op, in.inputs()), DType::kBool)}; };
}

void AddPredicates(ImportRules& rules) {
  for (const auto& [onnx, octavo] : kComparisons)
    rules[onnx] = Predicate(Cat("broadcast_", octavo));
  for (const auto& [onnx, octavo] : kLogicalOperators) {
    rules[onnx] = Predicate(Cat("broadcast_", octavo));
  }
  rules["Not"] = Predicate("logical_not");
  rules["IsNaN"] = [](NodeImport& in) {
    const Value differs = in.Apply("broadcast_not_equal", {in.Input(0), in.Input(0)});
    return Values{in.Cast(differs, DType::kBool)};
  };
  rules["IsInf"] = IsInf;
  rules["Where"] = [](NodeImport& in) { return in.ApplyAll("_npi_where", in.inputs()); };
}

}  // namespace

void AddElementwiseRules(ImportRules& rules) {
  AddActivations(rules);
  AddArithmetic(rules);
  AddPredicates(rules);
  rules["Cast"] = Cast;
  rules["CastLike"] = [](NodeImport& in) {
    return Values{in.Cast(in.Input(0), in.TypeOf(in.Input(1)))};
  };
}

}  // namespace octavo::onnx_io
