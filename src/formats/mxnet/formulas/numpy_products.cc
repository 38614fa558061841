// NumPy mode: dot, tensordot and einsum.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/limits.h"
#include "core/shape.h"
#include "formats/mxnet/formulas/file_call.h"
#include "formats/onnx/message.h"
#include "formats/onnx/onnx.h"
#include "graph/graph.h"
#include "operator/tensor/dims.h"

namespace octavo::mxnet_io {
namespace {

/// The classic dot sums the last axis of a against the first of b, and gives no scalar.
Term SummedProduct(const FileCall& call, const Term& a, const Term& b) {
  if (call.RankOf(b).value_or(0) >= 2) return a.Apply("dot", {b});
  return a.Apply("dot", {b.Unsqueeze(-1)}).Squeeze(-1);
}

Terms Dot(FileCall& call) {
  const Terms both = call.Promoted({call.In(0), call.In(1)});
  const std::optional<int> rank = call.RankOf(both[1]);
  if (rank == 0 || call.RankOf(both[0]) == 0) return {both[0] * both[1]};
  if (rank) return {SummedProduct(call, both[0], MovedAxis(both[1], std::max(*rank - 2, 0), 0))};
  const Term b = call.WithRank(
      both[1], 1, 2,
      "for a dot with more than a matrix, the model's inputs must declare their shapes");
  return {both[0].Apply("_npi_matmul", {b})};
}

/// With these axes, in this order, made into one at the front.
Term MergedInFront(const FileCall& call, Term x, Shape axes) {
  if (axes.empty()) return x.Unsqueeze(0);
  if (const std::optional<int> rank = call.RankOf(x)) {
    for (int64_t& axis : axes) axis = NormalizeAxis(axis, *rank);
  }
  const auto negative = std::ranges::count_if(axes, [](int64_t axis) { return axis < 0; });
  OCTAVO_REQUIRE(
      negative == 0 || negative == std::ssize(axes),
      "for axes that count from both ends, the model's inputs must declare their shapes");
  for (size_t i = axes.size(); i-- > 0;) {
    x = MovedAxis(x, axes[i], 0);
    for (size_t j = 0; j < i; ++j) {
      OCTAVO_REQUIRE(axes[j] != axes[i], "an axis is summed twice");
      axes[j] += axes[j] < axes[i] ? 1 : 0;
    }
  }
  for (size_t i = 1; i < axes.size(); ++i) x = x.Reshape({-3, -2});
  return x;
}

Term TensorDot(const FileCall& call, const Shape& a_axes, const Shape& b_axes) {
  OCTAVO_REQUIRE(a_axes.size() == b_axes.size() && Rank(a_axes) <= kMaxRank,
                 "both sides need as many summed axes");
  const Terms both = call.Promoted({call.In(0), call.In(1)});
  const Term a =
      a_axes == Shape{-1} ? both[0] : MovedAxis(MergedInFront(call, both[0], a_axes), 0, -1);
  return SummedProduct(call, a, MergedInFront(call, both[1], b_axes));
}

/// Through the reader of ONNX's Einsum, which is the same operator.
Terms Einsum(FileCall& call) {
  call.Get<int64_t>("optimize", 0);
  const auto equation = call.Get<std::string>("subscripts");
  const Terms operands = call.Promoted(call.inputs());
  onnx_io::OnnxModel model = {.opset = 17};
  onnx_io::OnnxNode node = {"Einsum", "einsum", {}, {"result"}, {{"equation", equation}}};
  std::map<std::string, Value> values;
  const std::string left = equation.substr(0, equation.find("->"));
  for (const auto term : std::views::split(left, ',')) {
    OCTAVO_REQUIRE(values.size() < operands.size(),
                   "the subscripts have more terms than there are inputs");
    const Term& operand = operands[values.size()];
    const auto letters = std::ranges::count_if(term, [](char c) { return c != ' '; });
    OCTAVO_REQUIRE(call.RankOf(operand) || std::ranges::count(term, '.') == 0,
                   "for an ellipsis, the model's inputs must declare their shapes");
    const std::string& name = node.inputs.emplace_back(Cat("operand", values.size()));
    model.graph.inputs.push_back(
        {name, call.TypeOf(operand), Shape(call.RankOf(operand).value_or(letters), kUnknownDim)});
    model.graph.inputs.back().symbols.resize(model.graph.inputs.back().shape->size());
    values.emplace(name, operand);
  }
  OCTAVO_REQUIRE(values.size() == operands.size(), "the subscripts need a term for each input");
  model.graph.nodes = {node};
  model.graph.outputs = {{"result", call.TypeOf(operands[0]), Shape()}};
  const Graph graph = ReadOnnx(onnx_io::SerializeOnnx(model), std::nullopt, {}, call.registry());

  std::map<Value, Value> copies;
  for (const NodePtr& part : graph.nodes()) {
    if (part->op() == nullptr) {
      copies[{part}] =
          part->is_variable() ? values.at(part->name()) : Value(call.Constant(*ConstantOf({part})));
      continue;
    }
    std::vector<Value> inputs;
    for (const Value& input : part->inputs()) inputs.push_back(copies.at(input));
    copies[{part}] =
        operands[0]
            .Of(inputs.at(0))
            .Apply(part->op()->name, {inputs.begin() + 1, inputs.end()}, part->attributes());
  }
  return {operands[0].Of(copies.at(graph.outputs()[0].value))};
}

}  // namespace

void AddProductFormulas(FileFormulas& formulas) {
  formulas["_np_dot"] = Dot;
  formulas["_npi_tensordot"] = [](FileCall& call) {
    return Terms{
        TensorDot(call, call.Get<Shape>("a_axes_summed"), call.Get<Shape>("b_axes_summed"))};
  };
  formulas["_npi_tensordot_int_axes"] = [](FileCall& call) {
    const auto count = call.Get<int64_t>("axes");
    RequireBetween("axes", count, 0, kMaxRank);
    Shape last(count);
    Shape first(count);
    std::iota(last.begin(), last.end(), -count);
    std::iota(first.begin(), first.end(), 0);
    return Terms{TensorDot(call, last, first)};
  };
  formulas["_npi_einsum"] = Einsum;
  formulas["_linalg_det"] = SameAs("onnx_Det");
}

}  // namespace octavo::mxnet_io
