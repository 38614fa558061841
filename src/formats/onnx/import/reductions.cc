// Reductions and searches along an axis.

#include <limits>

#include "core/shape.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/import/computed_axes.h"

namespace octavo::onnx_io {
namespace {

/// Reduces over the axes that the node names.
Value Reduce(NodeImport& in, const std::string& op, const Value& x, bool keep) {
  // The largest of no booleans is false, which is the lowest uint8.
  const DType dtype = in.TypeOf(x);
  const auto numbers = [&] { return in.Cast(x, dtype == DType::kBool ? DType::kUInt8 : dtype); };
  if (IsComputed(in, 1)) return in.Cast(ReduceComputedAxes(in, op, numbers(), keep), dtype);
  const Shape axes = in.IntsOrInput("axes", 1);
  if (axes.empty() && in.Int("noop_with_empty_axes", 0) != 0) return x;
  return in.Cast(in.Reduce(op, numbers(), axes, keep), dtype);
}

bool KeepsDimensions(const NodeImport& in) { return in.Int("keepdims", 1) != 0; }

/// Integers go through double precision, and the result is cut back to their type.
Value AsReal(NodeImport& in, const Value& x) {
  return in.TypeOf(x) == DType::kFloat32 ? x : in.Cast(x, DType::kFloat64);
}

/// after(op(before(x))), where an empty name does nothing.
ImportRule Reduction(const std::string& op, const std::string& before = "",
                     const std::string& after = "") {
  return [=](NodeImport& in) -> Values {
    const Value x = after.empty() ? in.Input(0) : AsReal(in, in.Input(0));
    const Value terms = before.empty() ? x : in.Apply(before, {x});
    const Value reduced = Reduce(in, op, terms, KeepsDimensions(in));
    return {after.empty() ? reduced : in.Cast(in.Apply(after, {reduced}), in.TypeOf(in.Input(0)))};
  };
}

Values ReduceL2(NodeImport& in) {
  if (in.TypeOf(in.Input(0)) != DType::kFloat32 || IsComputed(in, 1) ||
      in.Int("noop_with_empty_axes", 0) != 0) {
    return Reduction("sum", "square", "sqrt")(in);
  }
  // It sums in double precision, where the squares of tiny numbers are not lost.
  return {Reduce(in, "norm", in.Input(0), KeepsDimensions(in))};
}

Values ReduceLogSumExp(NodeImport& in) {
  // Taking the largest term out keeps exp from overflowing.
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Value x = AsReal(in, in.Input(0));
  const Value peak =
      in.Apply("clip", {Reduce(in, "max", x, true)},
               {{"a_min", FormatAttribute(-kLargest)}, {"a_max", FormatAttribute(kLargest)}});
  const Value terms = in.Apply("exp", {in.Apply("broadcast_sub", {x, peak})});
  const Value result =
      in.Apply("broadcast_add", {in.Apply("log", {Reduce(in, "sum", terms, true)}), peak});
  return {in.Cast(KeepsDimensions(in) ? result : Reduce(in, "sum", result, false),
                  in.TypeOf(in.Input(0)))};
}

ImportRule Search(const std::string& op) {
  return [op](NodeImport& in) -> Values {
    const Value x = in.Input(0);
    const int axis = NormalizeAxis(in.Int("axis", 0), in.RankOf(x));
    const auto first_in = [&](const Value& data) {
      Attributes attributes = {{"axis", FormatAttribute(axis)},
                               {"keepdims", FormatAttribute(KeepsDimensions(in))},
                               {"dtype", "int64"}};
      if (in.RankOf(x) == 1) attributes["allow_scalar"] = "True";
      return in.Apply(op, {data}, attributes);
    };
    if (in.Int("select_last_index", 0) == 0) return {first_in(x)};
    const Value from_end = first_in(in.Apply("reverse", {x}, {{"axis", FormatAttribute(axis)}}));
    const Value last = in.ApplyScalar("_minus_scalar", in.Reshape(in.Extent(x, axis), {}), 1);
    return {in.Apply("broadcast_sub", {last, from_end})};
  };
}

Values TopK(NodeImport& in) {
  const Shape count = in.Has(1) ? in.IntsOrInput("K", 1) : Shape{in.Attribute<int64_t>("k")};
  OCTAVO_REQUIRE(count.size() == 1 && count[0] > 0, "K must be one positive number");
  return in.ApplyAll("topk", {in.Input(0)},
                     {{"axis", FormatAttribute(in.Int("axis", -1))},
                      {"k", FormatAttribute(count[0])},
                      {"is_ascend", FormatAttribute(in.Int("largest", 1) == 0)},
                      {"ret_typ", "both"},
                      {"dtype", "int64"}});
}

}  // namespace

void AddReductionRules(ImportRules& rules) {
  for (const auto& [onnx, octavo] : kReductions) rules[onnx] = Reduction(octavo);
  rules["ReduceL1"] = Reduction("sum", "abs");
  rules["ReduceL2"] = ReduceL2;
  rules["ReduceSumSquare"] = Reduction("sum", "square");
  rules["ReduceLogSum"] = Reduction("sum", "", "log");
  rules["ReduceLogSumExp"] = ReduceLogSumExp;
  rules["ArgMax"] = Search("argmax");
  rules["ArgMin"] = Search("argmin");
  rules["TopK"] = TopK;
}

}  // namespace octavo::onnx_io
