// Reductions and searches along an axis.

#include <limits>

#include "core/shape.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {
namespace {

/// Reduces over the axes that the node names.
Value Reduce(NodeImport& in, const std::string& op, const Value& x, bool keep) {
  const Shape axes = in.IntsOrInput("axes", 1);
  if (axes.empty() && in.Int("noop_with_empty_axes", 0) != 0) return x;
  if (in.TypeOf(x) != DType::kBool) return in.Reduce(op, x, axes, keep);
  // The largest of no booleans is false, which is the lowest uint8.
  return in.Cast(in.Reduce(op, in.Cast(x, DType::kUInt8), axes, keep), DType::kBool);
}

bool KeepsDimensions(const NodeImport& in) { return in.Int("keepdims", 1) != 0; }

/// after(op(before(x))), where an empty name does nothing.
ImportRule Reduction(const std::string& op, const std::string& before = "",
                     const std::string& after = "") {
  return [=](NodeImport& in) -> Values {
    const Value terms = before.empty() ? in.Input(0) : in.Apply(before, {in.Input(0)});
    const Value reduced = Reduce(in, op, terms, KeepsDimensions(in));
    return {after.empty() ? reduced : in.Apply(after, {reduced})};
  };
}

Values ReduceLogSumExp(NodeImport& in) {
  // Taking the largest term out keeps exp from overflowing.
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Value peak =
      in.Apply("clip", {Reduce(in, "max", in.Input(0), true)},
               {{"a_min", FormatAttribute(-kLargest)}, {"a_max", FormatAttribute(kLargest)}});
  const Value terms = in.Apply("exp", {in.Apply("broadcast_sub", {in.Input(0), peak})});
  const Value result =
      in.Apply("broadcast_add", {in.Apply("log", {Reduce(in, "sum", terms, true)}), peak});
  return {KeepsDimensions(in) ? result : Reduce(in, "sum", result, false)};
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
  rules["ReduceL2"] = Reduction("sum", "square", "sqrt");
  rules["ReduceSumSquare"] = Reduction("sum", "square");
  rules["ReduceLogSum"] = Reduction("sum", "", "log");
  rules["ReduceLogSumExp"] = ReduceLogSumExp;
  rules["ArgMax"] = Search("argmax");
  rules["ArgMin"] = Search("argmin");
  rules["TopK"] = TopK;
}

}  // namespace octavo::onnx_io
