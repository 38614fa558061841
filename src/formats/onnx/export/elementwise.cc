// Arithmetic, comparisons, casts and activations.

#include <cmath>
#include <numbers>

#include "core/dtype.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/export/exporter.h"
#include "operator/nn/activation.h"

namespace octavo::onnx_io {
namespace {

using UnaryFormula = std::function<Name(NodeExport&, const Name& x)>;
using BinaryFormula = std::function<Name(NodeExport&, const Name& a, const Name& b)>;

/// `op` with a number on the right.
Name With(NodeExport& out, const char* op, const Name& x, double number) {
  return out.Emit(op, {x, out.Scalar(number)});
}

Name ToBool(NodeExport& out, const Name& x) {
  return out.Cast(x, out.facts().dtype(0), DType::kBool);
}
Name FromBool(NodeExport& out, const Name& x) {
  return out.Cast(x, DType::kBool, out.facts().output_dtype());
}

/// sign(x) * magnitude(|x|)
Name Odd(NodeExport& out, const Name& x, const UnaryFormula& magnitude) {
  return out.Emit("Mul", {out.Emit("Sign", {x}), magnitude(out, out.Emit("Abs", {x}))});
}

Name Gelu(NodeExport& out, const Name& x, bool by_tanh) {
  Name curve;
  if (by_tanh) {
    const Name inner = out.Emit("Add", {x, With(out, "Mul", With(out, "Pow", x, 3), 0.044715)});
    curve =
        out.Emit("Tanh", {With(out, "Mul", inner, std::numbers::inv_sqrtpi * std::numbers::sqrt2)});
  } else {
    curve = out.Emit("Erf", {With(out, "Div", x, std::numbers::sqrt2)});
  }
  return With(out, "Mul", out.Emit("Mul", {x, With(out, "Add", curve, 1)}), 0.5);
}

Name HardSigmoid(NodeExport& out, const Name& x, float alpha, float beta) {
  return out.Emit("HardSigmoid", {x}, {{"alpha", alpha}, {"beta", beta}});
}

Name Activation(NodeExport& out, const Name& x) {
  const auto& params = out.node().params<ActivationParams>();
  const std::string type = out.Text("act_type");
  for (const auto& [onnx, octavo] : kActivations) {
    if (type == octavo) return out.Emit(onnx, {x});
  }
  if (type == "log_sigmoid") return out.Emit("Neg", {out.Emit("Softplus", {out.Emit("Neg", {x})})});
  if (type == "swish") {
    const float alpha = params.alpha.value_or(1);
    return out.Emit("Mul", {x, out.Emit("Sigmoid", {alpha == 1 ? x : With(out, "Mul", x, alpha)})});
  }
  if (type == "hard_swish") {
    constexpr float kUsualAlpha = 1.0F / 6;
    const float alpha = params.alpha.value_or(kUsualAlpha);
    if (alpha == kUsualAlpha && params.beta == 0.5F) return out.Emit("HardSwish", {x});
    return out.Emit("Mul", {x, HardSigmoid(out, x, alpha, params.beta)});
  }
  return Gelu(out, x, type == "gelu_tanh");
}

/// ONNX aligns a slope with the last axes, and Octavo with the channels.
Name AlignedSlope(NodeExport& out) {
  Shape shape(std::max(out.RankOf(0) - 1, 1), 1);
  const Tensor* constant = ConstantOf(out.node().input("gamma"));
  shape[0] = constant != nullptr ? constant->size() : -1;
  return constant != nullptr ? out.Constant(constant->Reshaped(shape))
                             : out.Reshape(out.In("gamma"), shape);
}

Name LeakyRelu(NodeExport& out, const Name& x) {
  using enum LeakyReluParams::Type;
  const auto& params = out.node().params<LeakyReluParams>();
  switch (params.act_type) {
    case kLeaky:
      return out.Emit("LeakyRelu", {x}, {{"alpha", params.slope}});
    case kRrelu:
      return out.Emit("LeakyRelu", {x}, {{"alpha", (params.lower_bound + params.upper_bound) / 2}});
    case kPrelu:
      return out.Emit("PRelu", {x, AlignedSlope(out)});
    case kElu:
      return out.Emit("Elu", {x}, {{"alpha", params.slope}});
    case kSelu:
      return out.Emit("Selu", {x});
    case kGelu:
      break;
  }
  return Gelu(out, x, false);
}

Name SmoothL1(NodeExport& out, const Name& x) {
  const auto sigma = out.Parameter<double>("scalar");
  const double steepness = sigma * sigma;
  const Name size = out.Emit("Abs", {x});
  return out.Emit(
      "Where", {With(out, "Greater", size, 1 / steepness), With(out, "Sub", size, 0.5 / steepness),
                With(out, "Mul", out.Emit("Mul", {x, x}), steepness / 2)});
}

/// Stirling's series a few steps further on, and Euler's reflection below a half.
Name Gamma(NodeExport& out, const Name& x) {
  constexpr int kSteps = 4;
  const Name reflects = With(out, "Less", x, 0.5);
  Name z = out.Emit("Where", {reflects, out.Emit("Sub", {out.Scalar(1), x}), x});
  Name logarithm = out.Scalar(std::log(2 * std::numbers::pi) / 2);
  for (int step = 0; step < kSteps; ++step) {
    logarithm = out.Emit("Sub", {logarithm, out.Emit("Log", {z})});
    z = With(out, "Add", z, 1);
  }
  const Name leading = out.Emit("Mul", {With(out, "Sub", z, 0.5), out.Emit("Log", {z})});
  const Name value =
      out.Emit("Exp", {out.Emit("Sum", {logarithm, out.Emit("Sub", {leading, z}),
                                        With(out, "Div", With(out, "Pow", z, -1), 12),
                                        With(out, "Div", With(out, "Pow", z, -3), -360)})});
  const Name sine = out.Emit("Sin", {With(out, "Mul", x, std::numbers::pi)});
  const Name reflected =
      out.Emit("Div", {out.Scalar(std::numbers::pi), out.Emit("Mul", {sine, value})});
  const Name is_pole =
      out.Emit("And", {With(out, "Less", x, 0), out.Emit("Equal", {x, out.Emit("Floor", {x})})});
  return out.Emit("Where",
                  {is_pole, out.Scalar(NAN), out.Emit("Where", {reflects, reflected, value})});
}

/// Octavo saturates a float that an integer cannot hold, and ONNX leaves that open.
Name Cast(NodeExport& out, const Name& x) {
  const DType from = out.facts().dtype(0);
  const DType to = out.facts().output_dtype();
  if (!IsFloat(from) || IsFloat(to) || to == DType::kBool || SizeOf(to) > 2)
    return out.Cast(x, from, to);
  const Tensor ends = Tensor({2}, std::vector{-1e9, 1e9}).As(to).As(DType::kFloat64);
  const std::span<const double> limits = ends.values<double>();
  return out.Cast(out.Emit("Clip", {x, out.Scalar(limits[0], from), out.Scalar(limits[1], from)}),
                  from, to);
}

void AddUnary(ExportRules& rules, const std::string& name, const UnaryFormula& formula) {
  rules[name] = [formula](NodeExport& out) { return Names{formula(out, out.In())}; };
}

UnaryFormula Plain(const char* op) {
  return [op](NodeExport& out, const Name& x) { return out.Emit(op, {x}); };
}

UnaryFormula WithNumber(const char* op, double number) {
  return [=](NodeExport& out, const Name& x) { return With(out, op, x, number); };
}

UnaryFormula Chain(const UnaryFormula& first, const UnaryFormula& second) {
  return [=](NodeExport& out, const Name& x) { return second(out, first(out, x)); };
}

UnaryFormula OddFunction(const UnaryFormula& magnitude) {
  return [magnitude](NodeExport& out, const Name& x) { return Odd(out, x, magnitude); };
}

void AddMaths(ExportRules& rules) {
  const auto add = [&](const char* name, const UnaryFormula& formula) {
    AddUnary(rules, name, formula);
  };
  for (const auto& [onnx, octavo] : kUnaryOperators) add(octavo, Plain(onnx));
  add("square", [](NodeExport& out, const Name& x) { return out.Emit("Mul", {x, x}); });
  add("rsqrt", Chain(Plain("Sqrt"), Plain("Reciprocal")));
  add("cbrt", OddFunction(WithNumber("Pow", 1.0 / 3)));
  add("rcbrt", OddFunction(WithNumber("Pow", -1.0 / 3)));
  add("trunc", OddFunction(Plain("Floor")));
  add("fix", OddFunction(Plain("Floor")));
  add("round", OddFunction(Chain(WithNumber("Add", 0.5), Plain("Floor"))));
  add("rint", Chain(WithNumber("Sub", 0.5), Plain("Ceil")));
  add("expm1", Chain(Plain("Exp"), WithNumber("Sub", 1)));
  add("log1p", Chain(WithNumber("Add", 1), Plain("Log")));
  add("log2", Chain(Plain("Log"), WithNumber("Mul", std::numbers::log2e)));
  add("log10", Chain(Plain("Log"), WithNumber("Mul", std::numbers::log10e)));
  add("degrees", WithNumber("Mul", 180 / std::numbers::pi));
  add("radians", WithNumber("Mul", std::numbers::pi / 180));
  add("logical_not", Chain(Chain(ToBool, Plain("Not")), FromBool));
  add("gamma", Gamma);
  add("smooth_l1", SmoothL1);
  add("Cast", Cast);
}

void AddActivations(ExportRules& rules) {
  AddUnary(rules, "Activation", Activation);
  AddUnary(rules, "LeakyReLU", LeakyRelu);
  AddUnary(rules, "relu", [](NodeExport& out, const Name& x) {
    return IsFloat(out.facts().dtype(0)) ? out.Emit("Relu", {x}) : With(out, "Max", x, 0);
  });
  AddUnary(rules, "tanh", Plain("Tanh"));
  AddUnary(rules, "softsign", Plain("Softsign"));
  AddUnary(rules, "sigmoid", Plain("Sigmoid"));
  AddUnary(rules, "LogisticRegressionOutput", Plain("Sigmoid"));
  AddUnary(rules, "hard_sigmoid", [](NodeExport& out, const Name& x) {
    const auto& params = out.node().params<HardSigmoidParams>();
    return HardSigmoid(out, x, params.alpha, params.beta);
  });
  AddUnary(rules, "clip", [](NodeExport& out, const Name& x) {
    return out.Emit("Clip", {x, out.Scalar(out.Parameter<float>("a_min")),
                             out.Scalar(out.Parameter<float>("a_max"))});
  });
}

/// A function's forms with two tensors, and with a number on the right or the left.
void AddBinary(ExportRules& rules, const std::vector<std::string>& tensor_forms,
               const std::string& scalar, const std::string& reversed_scalar,
               const BinaryFormula& formula) {
  for (const std::string& name : tensor_forms) {
    rules[name] = [formula](NodeExport& out) { return Names{formula(out, out.In(0), out.In(1))}; };
  }
  const auto number = [](NodeExport& out) { return out.Scalar(out.Parameter<double>("scalar")); };
  if (!reversed_scalar.empty()) {
    rules[reversed_scalar] = [=](NodeExport& out) {
      return Names{formula(out, number(out), out.In())};
    };
  }
  rules[scalar] = [=](NodeExport& out) { return Names{formula(out, out.In(), number(out))}; };
}

void AddRegular(ExportRules& rules, const std::string& stem, const BinaryFormula& formula,
                const std::string& reversed_scalar = "") {
  AddBinary(rules, {"broadcast_" + stem, "_" + stem}, Cat('_', stem, "_scalar"), reversed_scalar,
            formula);
}

Name FlooredRemainder(NodeExport& out, const Name& a, const Name& b) {
  if (!IsFloat(out.facts().output_dtype())) return out.Emit("Mod", {a, b});
  const Name rest = out.Emit("Mod", {a, b}, {{"fmod", int64_t{1}}});
  const Name opposes = With(out, "Less", out.Emit("Mul", {rest, out.Emit("Sign", {b})}), 0);
  const Name floored = out.Emit("Where", {opposes, out.Emit("Add", {rest, b}), rest});
  return out.Emit("Where", {With(out, "Equal", b, 0), out.Scalar(0), floored});
}

/// Before opset 28 ONNX shifts only unsigned integers.
Names Shift(NodeExport& out) {
  const bool left = out.node().Is("left_shift");
  const OnnxAttributes direction = {{"direction", left ? "LEFT" : "RIGHT"}};
  const DType dtype = out.facts().output_dtype();
  if (dtype != DType::kInt8 && dtype != DType::kInt16 && dtype != DType::kInt32 &&
      dtype != DType::kInt64) {
    return {out.Emit("BitShift", out.AllInputs(), direction)};
  }
  const auto shifted = [&](const Name& x) {
    const Names bits = {out.Cast(x, dtype, DType::kUInt64),
                        out.Cast(out.In(1), dtype, DType::kUInt64)};
    return out.Cast(out.Emit("BitShift", bits, direction), DType::kUInt64, dtype);
  };
  if (left) return {shifted(out.In())};
  // A negative number is inverted before and after, so that ones come in.
  const Name signs = out.Emit("Neg", {FromBool(out, With(out, "Less", out.In(), 0))});
  return {out.Emit("BitwiseXor", {shifted(out.Emit("BitwiseXor", {out.In(), signs})), signs})};
}

void AddArithmetic(ExportRules& rules) {
  for (const ArithmeticCounterpart& forms : kArithmetic) {
    AddBinary(rules, {forms.broadcast, forms.same_shape}, forms.scalar, forms.reversed_scalar,
              [=](NodeExport& out, const Name& a, const Name& b) {
                return out.Emit(forms.onnx, {a, b});
              });
  }
  AddRegular(rules, "mod", FlooredRemainder, "_rmod_scalar");
  AddRegular(rules, "hypot", [](NodeExport& out, const Name& a, const Name& b) {
    return out.Emit("Sqrt", {out.Emit("Add", {out.Emit("Mul", {a, a}), out.Emit("Mul", {b, b})})});
  });
  rules["broadcast_fmod"] = [](NodeExport& out) {
    return Names{out.Emit("Mod", out.AllInputs(), {{"fmod", int64_t{1}}})};
  };
  rules["add_n"] = [](NodeExport& out) { return Names{out.Emit("Sum", out.AllInputs())}; };
}

void AddBitwise(ExportRules& rules) {
  for (const Counterpart& bitwise : kBitwiseOperators) {
    rules[bitwise.octavo] = [=](NodeExport& out) {
      return Names{out.Emit(bitwise.onnx, out.AllInputs())};
    };
  }
  rules["left_shift"] = rules["right_shift"] = Shift;
  AddUnary(rules, "onnx_BitCast", [](NodeExport& out, const Name& x) {
    return out.Emit("BitCast", {x}, {{"to", OnnxTypeCode(out.facts().output_dtype())}});
  });
}

Names Where(NodeExport& out) {
  Name condition = ToBool(out, out.In(0));
  if (out.node().Is("where") && out.RankOf(0) < out.RankOf(1)) {
    // A list picks whole rows.
    Shape rows(out.RankOf(1), 1);
    rows[0] = -1;
    condition = out.Reshape(condition, rows);
  }
  return {out.Emit("Where", {condition, out.In(1), out.In(2)})};
}

void AddPredicates(ExportRules& rules) {
  for (const Counterpart& test : kComparisons) {
    AddRegular(rules, test.octavo, [=](NodeExport& out, const Name& a, const Name& b) {
      return FromBool(out, out.Emit(test.onnx, {a, b}));
    });
  }
  AddRegular(rules, "not_equal", [](NodeExport& out, const Name& a, const Name& b) {
    return FromBool(out, out.Emit("Not", {out.Emit("Equal", {a, b})}));
  });
  for (const Counterpart& test : kLogicalOperators) {
    AddRegular(rules, test.octavo, [=](NodeExport& out, const Name& a, const Name& b) {
      return FromBool(out, out.Emit(test.onnx, {ToBool(out, a), ToBool(out, b)}));
    });
  }
  rules["where"] = rules["_npi_where"] = Where;
}

}  // namespace

void AddElementwiseRules(ExportRules& rules) {
  AddMaths(rules);
  AddActivations(rules);
  AddArithmetic(rules);
  AddBitwise(rules);
  AddPredicates(rules);
  for (const char* name : {"_copy", "BlockGrad", "MakeLoss", "Dropout", "LinearRegressionOutput",
                           "MAERegressionOutput", "SVMOutput"}) {
    rules[name] = [](NodeExport& out) { return Names{out.In()}; };
  }
}

}  // namespace octavo::onnx_io
