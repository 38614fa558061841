#pragma once

// Operators that mean the same in ONNX and in Octavo, for both directions.

#include <array>

namespace octavo::onnx_io {

struct Counterpart {
  const char* onnx;
  const char* octavo;
};

inline constexpr auto kUnaryOperators = std::to_array<Counterpart>({
    {"Abs", "abs"},
    {"Acos", "arccos"},
    {"Acosh", "arccosh"},
    {"Asin", "arcsin"},
    {"Asinh", "arcsinh"},
    {"Atan", "arctan"},
    {"Atanh", "arctanh"},
    {"Ceil", "ceil"},
    {"Cos", "cos"},
    {"Cosh", "cosh"},
    {"Erf", "erf"},
    {"Exp", "exp"},
    {"Floor", "floor"},
    {"Log", "log"},
    {"Neg", "negative"},
    {"Sign", "sign"},
    {"Sin", "sin"},
    {"Sinh", "sinh"},
    {"Sqrt", "sqrt"},
    {"Tan", "tan"},
    {"Reciprocal", "reciprocal"},
    {"Round", "round_half_even"},
    {"Det", "onnx_Det"},
});

/// By the `act_type` of Activation.
inline constexpr auto kActivations = std::to_array<Counterpart>({
    {"Relu", "relu"},
    {"Sigmoid", "sigmoid"},
    {"Tanh", "tanh"},
    {"Softplus", "softrelu"},
    {"Softsign", "softsign"},
    {"Mish", "mish"},
});

/// ONNX's give bool, and Octavo's give 0 or 1 in the type of their inputs. These names follow
/// "broadcast_", or stand between "_" and "_scalar".
inline constexpr auto kComparisons = std::to_array<Counterpart>({
    {"Equal", "equal"},
    {"Greater", "greater"},
    {"GreaterOrEqual", "greater_equal"},
    {"Less", "lesser"},
    {"LessOrEqual", "lesser_equal"},
});

/// ONNX's take bool too. The names are completed as above.
inline constexpr auto kLogicalOperators = std::to_array<Counterpart>({
    {"And", "logical_and"},
    {"Or", "logical_or"},
    {"Xor", "logical_xor"},
});

inline constexpr auto kBitwiseOperators = std::to_array<Counterpart>({
    {"BitwiseAnd", "bitwise_and"},
    {"BitwiseOr", "bitwise_or"},
    {"BitwiseXor", "bitwise_xor"},
});

struct ArithmeticCounterpart {
  const char* onnx;
  const char* broadcast;
  const char* same_shape;
  /// With a number on the right, and on the left.
  const char* scalar;
  const char* reversed_scalar;
};

inline constexpr auto kArithmetic = std::to_array<ArithmeticCounterpart>({
    {"Add", "broadcast_add", "elemwise_add", "_plus_scalar", "_plus_scalar"},
    {"Sub", "broadcast_sub", "elemwise_sub", "_minus_scalar", "_rminus_scalar"},
    {"Mul", "broadcast_mul", "elemwise_mul", "_mul_scalar", "_mul_scalar"},
    {"Div", "broadcast_div", "elemwise_div", "_div_scalar", "_rdiv_scalar"},
    {"Pow", "broadcast_power", "_power", "_power_scalar", "_rpower_scalar"},
    {"Max", "broadcast_maximum", "_maximum", "_maximum_scalar", "_maximum_scalar"},
    {"Min", "broadcast_minimum", "_minimum", "_minimum_scalar", "_minimum_scalar"},
});

inline constexpr auto kReductions = std::to_array<Counterpart>({
    {"ReduceSum", "sum"},
    {"ReduceMean", "mean"},
    {"ReduceProd", "prod"},
    {"ReduceMax", "max"},
    {"ReduceMin", "min"},
});

}  // namespace octavo::onnx_io
