// Loop, and Scan and SequenceMap, which are loops over the entries of their inputs.

#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "formats/onnx/import/importer.h"
#include "graph/control_flow.h"
#include "operator/control/flow.h"

namespace octavo::onnx_io {
namespace {

/// Gives the iteration, the condition and the carried values.
Values BeginLoop(NodeImport& in, const Value& trips, const Value& condition, const Values& initial,
                 const std::vector<Kept>& kept) {
  Values inputs = {trips, condition};
  inputs.insert(inputs.end(), initial.begin(), initial.end());
  Shape numbers;
  for (const Kept entry : kept) numbers.push_back(static_cast<int64_t>(entry));
  return in.ApplyAll("_loop_begin", inputs,
                     {{"num_args", Cat(inputs.size())}, {"kept", FormatAttribute(numbers)}});
}

Values EndLoop(NodeImport& in, const Values& begun, const Value& condition,
               std::span<const Value> values) {
  OCTAVO_REQUIRE(values.size() + kLoopHeader >= begun.size(), "its body has too few outputs");
  for (size_t i = kLoopHeader; i < begun.size(); ++i) {
    OCTAVO_REQUIRE(in.TypeOf(begun[i]) == in.TypeOf(values[i - kLoopHeader]),
                   "its body changes the type of carried value ", i - kLoopHeader);
  }
  Values inputs = {begun[0], condition};
  inputs.insert(inputs.end(), values.begin(), values.end());
  return in.ApplyAll("_loop_end", inputs, {{"num_args", Cat(inputs.size())}});
}

/// The most that a carried value can be said to keep, if it goes from one shape to the other.
Kept KeptBetween(const std::optional<Shape>& before, const std::optional<Shape>& after) {
  if (before && IsKnown(*before) && before == after) return Kept::kShape;
  return before && after && before->size() != after->size() ? Kept::kNothing : Kept::kRank;
}

Values Loop(NodeImport& in) {
  const OnnxGraph& body = in.Subgraph("body");
  const Value trips = in.Has(0) ? in.Input(0) : in.Constant(Tensor(Shape(), Shape{INT64_MAX}));
  const Value condition = in.Has(1) ? in.Input(1) : in.Scalar(1, DType::kBool);
  const auto shape_of = [&](const Value& value) { return in.importer().Always(value).shape; };
  Values initial;
  std::vector<Kept> kept;
  for (size_t i = kLoopHeader; i < in.num_inputs(); ++i) {
    initial.push_back(in.Input(i));
    kept.push_back(KeptBetween(shape_of(in.Input(i)), shape_of(in.Input(i))));
  }
  // The body is read again with less assumed, until it bears out what is.
  while (true) {
    const Values begun = BeginLoop(in, trips, condition, initial, kept);
    Values arguments = begun;
    for (size_t i = 0; i < std::min<size_t>(kLoopHeader, body.inputs.size()); ++i) {
      if (body.inputs[i].shape == Shape{1}) arguments[i] = in.Reshape(begun[i], {1});
    }
    const Values results = in.importer().AddBody(body, arguments);
    OCTAVO_REQUIRE(results.size() > initial.size(), "its body has too few outputs");
    const std::vector<Kept> assumed = kept;
    for (size_t i = 0; i < initial.size(); ++i) {
      kept[i] = std::max(kept[i], KeptBetween(shape_of(initial[i]), shape_of(results[i + 1])));
    }
    if (kept == assumed) return EndLoop(in, begun, results[0], std::span(results).subspan(1));
  }
}

/// Entry `index` of a list that may be left out.
int64_t EntryOrZero(const NodeImport& in, const std::string& name, size_t index) {
  const Shape list = in.Ints(name);
  OCTAVO_REQUIRE(list.empty() || index < list.size(), name, " has too few entries");
  return list.empty() ? 0 : list[index];
}

Value Reversed(NodeImport& in, const Value& value, int64_t axis) {
  return in.Apply("reverse", {value}, {{"axis", FormatAttribute(Shape{axis})}});
}

Value PlaceStackedAxis(NodeImport& in, const Value& stacked, int64_t axis) {
  if (axis == 0) return stacked;
  Shape order(in.RankOf(stacked));
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + 1,
              order.begin() + 1 + NormalizeAxis(axis, Rank(order)));
  return in.Transpose(stacked, order);
}

Values ScanOver(NodeImport& in, const Values& inputs) {
  const int64_t scanned = in.Attribute<int64_t>("num_scan_inputs");
  OCTAVO_REQUIRE(scanned > 0 && scanned <= std::ssize(inputs),
                 "num_scan_inputs does not fit its inputs");
  const Values initial(inputs.begin(), inputs.end() - scanned);
  const auto axis_of = [&](int64_t i) {
    return NormalizeAxis(EntryOrZero(in, "scan_input_axes", i),
                         in.RankOf(inputs[initial.size() + i]));
  };
  const Values begun =
      BeginLoop(in, in.Reshape(in.Extent(inputs[initial.size()], axis_of(0)), {}),
                in.Scalar(1, DType::kBool), initial, std::vector(initial.size(), Kept::kShape));
  Values arguments(begun.begin() + kLoopHeader, begun.end());
  for (int64_t i = 0; i < scanned; ++i) {
    Value source = inputs[initial.size() + i];
    if (EntryOrZero(in, in.opset() < 9 ? "directions" : "scan_input_directions", i) != 0) {
      source = Reversed(in, source, axis_of(i));
    }
    arguments.push_back(in.Apply("take", {source, begun[0]},
                                 {{"axis", FormatAttribute(axis_of(i))}, {"mode", "raise"}}));
  }
  Values outputs =
      EndLoop(in, begun, begun[1], in.importer().AddBody(in.Subgraph("body"), arguments));
  if (!in.HasAttribute("scan_output_directions") && !in.HasAttribute("scan_output_axes"))
    return outputs;
  // Naming a node for some outputs while others still read it would run the loop twice.
  for (Value& output : outputs) output = in.Apply("_copy", {output});
  for (size_t i = 0; initial.size() + i < outputs.size(); ++i) {
    Value& output = outputs[initial.size() + i];
    if (EntryOrZero(in, "scan_output_directions", i) != 0) output = Reversed(in, output, 0);
    output = PlaceStackedAxis(in, output, EntryOrZero(in, "scan_output_axes", i));
  }
  return outputs;
}

/// Opset 8 scans each sample of a batch.
Values ScanBatch(NodeImport& in) {
  OCTAVO_REQUIRE(!in.Has(0), "sequence_lens is not supported; convert the model to opset 9");
  const Values begun =
      BeginLoop(in, in.Reshape(in.Extent(in.Input(1), 0), {}), in.Scalar(1, DType::kBool), {}, {});
  Values samples;
  for (size_t i = 1; i < in.num_inputs(); ++i) {
    samples.push_back(in.Apply("take", {in.Input(i), begun[0]}, {{"mode", "raise"}}));
  }
  return EndLoop(in, begun, begun[1], ScanOver(in, samples));
}

Values SequenceMap(NodeImport& in) {
  const OnnxGraph& body = in.Subgraph("body");
  Values empty;
  for (const OnnxPort& output : body.outputs) {
    OCTAVO_REQUIRE(output.dtype, "its body must declare the type of ", Quote(output.name));
    empty.push_back(
        in.Apply("onnx_SequenceEmpty", {}, {{"dtype", FormatAttribute(RunType(*output.dtype))}}));
  }
  const Values begun =
      BeginLoop(in, in.Apply("onnx_SequenceLength", {in.Input(0)}), in.Scalar(1, DType::kBool),
                empty, std::vector(empty.size(), Kept::kRank));
  Values arguments = in.inputs();
  for (Value& argument : arguments) {
    if (in.importer().IsSequence(argument))
      argument = in.Apply("onnx_SequenceAt", {argument, begun[0]});
  }
  Values results = in.importer().AddBody(body, arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = in.Apply("onnx_SequenceInsert", {begun[kLoopHeader + i], results[i]});
  }
  return EndLoop(in, begun, begun[1], results);
}

}  // namespace

void AddLoopRules(ImportRules& rules) {
  rules["Loop"] = Loop;
  rules["Scan"] = [](NodeImport& in) {
    return in.opset() < 9 ? ScanBatch(in) : ScanOver(in, in.inputs());
  };
  rules["SequenceMap"] = SequenceMap;
}

}  // namespace octavo::onnx_io
