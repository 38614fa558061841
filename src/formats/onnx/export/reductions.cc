// Reductions and searches along an axis.

#include "core/dtype.h"
#include "core/shape.h"
#include "formats/onnx/counterparts.h"
#include "formats/onnx/export/exporter.h"
#include "operator/tensor/reduce.h"

namespace octavo::onnx_io {
namespace {

/// Where MXNet gives a list of one, or keeps every axis, and ONNX has made a scalar.
Name InOutputRank(NodeExport& out, const Name& scalar) {
  const Shape& shape = out.facts().output_shape();
  return shape.empty() ? scalar : out.Reshape(scalar, shape);
}

Names Reduce(NodeExport& out, const std::string& op, const Name& x) {
  const ReduceParams params = {.axis = out.Parameter<Shape>("axis"),
                               .keepdims = out.Parameter<bool>("keepdims"),
                               .exclude = out.Parameter<bool>("exclude")};
  const std::vector<bool> reduced = ReducedAxes(params, out.RankOf(0));
  Shape axes;
  for (int axis = 0; axis < out.RankOf(0); ++axis) {
    if (reduced[axis]) axes.push_back(axis);
  }
  const DType dtype = out.facts().dtype(0);
  const DType numeric = dtype == DType::kBool ? DType::kInt32 : dtype;
  OnnxAttributes attributes = {{"keepdims", int64_t{params.keepdims}}};
  if (axes.empty()) attributes["noop_with_empty_axes"] = int64_t{1};
  const Name result = out.Cast(
      out.Emit(op, {out.Cast(x, dtype, numeric), out.Ints(axes)}, attributes), numeric, dtype);
  return {Rank(axes) == out.RankOf(0) && !params.keepdims ? InOutputRank(out, result) : result};
}

Name WithoutNan(NodeExport& out, double neutral) {
  if (!IsFloat(out.facts().dtype(0))) return out.In();
  return out.Emit("Where", {out.Emit("IsNaN", {out.In()}), out.Scalar(neutral), out.In()});
}

Names Search(NodeExport& out, const std::string& op, std::optional<int64_t> axis, bool keep) {
  const bool is_scalar = !axis || (out.RankOf(0) == 1 && !keep);
  const Name index = out.Emit(op, {axis ? out.In() : out.Reshape(out.In(), {-1})},
                              {{"axis", axis.value_or(0)}, {"keepdims", int64_t{keep && axis}}});
  const Name result = out.Cast(index, DType::kInt64, out.facts().output_dtype());
  return {is_scalar ? InOutputRank(out, result) : result};
}

ExportRule SearchRule(const std::string& op) {
  return [op](NodeExport& out) {
    return Search(out, op, out.Parameter<std::optional<int64_t>>("axis"),
                  out.Parameter<bool>("keepdims"));
  };
}

/// `count` below 1 keeps all. `result` is "value", "indices", "mask" or "both".
Names Sort(NodeExport& out, int64_t count, const std::string& result) {
  const bool flattens = !out.Parameter<std::optional<int64_t>>("axis");
  const int64_t axis = flattens ? 0 : out.Axis("axis");
  const Name x = flattens ? out.Reshape(out.In(), {-1}) : out.In();
  const Name kept =
      count > 0 ? out.Ints({count}) : out.Emit("Shape", {x}, {{"start", axis}, {"end", axis + 1}});
  const Names sorted =
      out.EmitAll("TopK", {x, kept},
                  {{"axis", axis}, {"largest", int64_t{!out.Parameter<bool>("is_ascend")}}}, 2);
  if (result == "value") return {sorted[0]};
  if (result == "mask") {
    const auto filled = [&](double number, const Name& like) {
      return out.Emit("Expand", {out.Scalar(number), out.Emit("Shape", {like})});
    };
    const Name mask = out.Emit("ScatterElements", {filled(0, x), sorted[1], filled(1, sorted[1])},
                               {{"axis", axis}});
    return {flattens ? out.ReshapeToSizes(mask, out.Emit("Shape", {out.In()})) : mask};
  }
  const Name indices = out.Cast(sorted[1], DType::kInt64, out.Parameter<DType>("dtype"));
  return result == "both" ? Names{sorted[0], indices} : Names{indices};
}

}  // namespace

void AddReductionRules(ExportRules& rules) {
  for (const Counterpart& reduction : kReductions) {
    rules[reduction.octavo] = [=](NodeExport& out) {
      return Reduce(out, reduction.onnx, out.In());
    };
  }
  rules["norm"] = [](NodeExport& out) {
    return Reduce(out, Cat("ReduceL", out.Parameter<int64_t>("ord")), out.In());
  };
  rules["nansum"] = [](NodeExport& out) { return Reduce(out, "ReduceSum", WithoutNan(out, 0)); };
  rules["nanprod"] = [](NodeExport& out) { return Reduce(out, "ReduceProd", WithoutNan(out, 1)); };
  rules["argmax"] = SearchRule("ArgMax");
  rules["argmin"] = SearchRule("ArgMin");
  rules["argmax_channel"] = [](NodeExport& out) { return Search(out, "ArgMax", 1, false); };
  rules["topk"] = [](NodeExport& out) {
    return Sort(out, out.Parameter<int64_t>("k"), out.Text("ret_typ"));
  };
  rules["sort"] = [](NodeExport& out) { return Sort(out, 0, "value"); };
  rules["argsort"] = [](NodeExport& out) { return Sort(out, 0, "indices"); };
}

}  // namespace octavo::onnx_io
