// Operators on the bits of integers.

#include "core/dtype.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {
namespace {

Values BitShift(NodeImport& in) {
  const std::string& direction = in.Attribute<std::string>("direction");
  OCTAVO_REQUIRE(direction == "LEFT" || direction == "RIGHT", "unknown direction ",
                 Quote(direction));
  return in.ApplyAll(direction == "LEFT" ? "left_shift" : "right_shift", in.inputs());
}

Values BitwiseNot(NodeImport& in) {
  const Value ones = in.Cast(in.Scalar(-1, DType::kInt64), in.TypeOf(in.Input(0)));
  return {in.Apply("bitwise_xor", {in.Input(0), ones})};
}

Values BitCast(NodeImport& in) {
  const int64_t code = in.Attribute<int64_t>("to");
  const std::optional<DType> dtype = FromOnnxTypeCode(code);
  OCTAVO_REQUIRE(dtype, "the element type number ", code, " is not supported");
  const Value bits = in.Apply("onnx_BitCast", {in.Input(0)}, {{"dtype", FormatAttribute(*dtype)}});
  return {in.Cast(bits, RunType(*dtype))};
}

/// Runs an operator that only compares on uint64 as on int64, whose order is the same once the top
/// bit is flipped.
ImportRule InSignedOrder(const ImportRule& rule, bool gives_values) {
  return [=](NodeImport& in) {
    if (in.TypeOf(in.Input(0)) != DType::kUInt64) return rule(in);
    const auto flipped = [&](const Value& x) {
      return in.Apply("bitwise_xor", {x, in.Scalar(-0x1p63, DType::kInt64)});
    };
    Values inputs = {flipped(in.Cast(in.Input(0), DType::kInt64))};
    for (size_t i = 1; i < in.num_inputs(); ++i) inputs.push_back(in.InputIfGiven(i));
    in.ReplaceInputs(std::move(inputs));
    Values results = rule(in);
    if (gives_values) results[0] = in.Cast(flipped(results[0]), DType::kUInt64);
    return results;
  };
}

}  // namespace

void AddBitRules(ImportRules& rules) {
  for (const Counterpart& bitwise : kBitwiseOperators) {
    rules[bitwise.onnx] = [=](NodeImport& in) { return in.ApplyAll(bitwise.octavo, in.inputs()); };
  }
  rules["BitwiseNot"] = BitwiseNot;
  rules["BitShift"] = BitShift;
  rules["BitCast"] = BitCast;
  for (const std::string op : {"TopK", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin"}) {
    rules[op] = InSignedOrder(rules.at(op), !op.starts_with("Arg"));
  }
}

}  // namespace octavo::onnx_io
