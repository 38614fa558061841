// Operators whose output shapes depend on data, and those on sequences of tensors.

#include "core/shape.h"
#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {
namespace {

/// The axis that the node works along, and its data, which is flattened if it names none.
std::pair<Value, std::string> DataAndAxis(NodeImport& in) {
  if (!in.HasAttribute("axis")) return {in.Reshape(in.Input(0), {-1}), "0"};
  return {in.Input(0), FormatAttribute(in.Int("axis", 0))};
}

Values Compress(NodeImport& in) {
  const auto [data, axis] = DataAndAxis(in);
  OCTAVO_REQUIRE(in.RankOf(in.Input(1)) == 1, "its condition must have one axis");
  const Value places =
      in.Apply("squeeze", {in.Apply("onnx_NonZero", {in.Input(1)})}, {{"axis", "0"}});
  return {in.Apply("take", {data, places}, {{"axis", axis}, {"mode", "raise"}})};
}

Values Unique(NodeImport& in) {
  const auto [data, axis] = DataAndAxis(in);
  Values outputs =
      in.ApplyAll("onnx_Unique", {data},
                  {{"axis", axis}, {"sorted", FormatAttribute(in.Int("sorted", 1) != 0)}});
  const Value distinct = in.Apply("take", {data, outputs[0]}, {{"axis", axis}, {"mode", "raise"}});
  // Naming the node for these while `distinct` still reads it would run it twice.
  for (Value& output : outputs) output = in.Apply("_copy", {output});
  outputs.insert(outputs.begin(), distinct);
  return outputs;
}

Values NonMaxSuppression(NodeImport& in) {
  // An empty tensor also leaves an input out.
  const auto given = [&](size_t slot) {
    return in.Has(slot) && in.Declared(in.Input(slot)).shape != Shape{0};
  };
  Values inputs = {in.Input(0), in.Input(1), given(2) ? in.Input(2) : in.Scalar(0, DType::kInt64),
                   given(3) ? in.Input(3) : in.Scalar(0)};
  if (given(4)) inputs.push_back(in.Input(4));
  return in.ApplyAll("onnx_NonMaxSuppression", inputs,
                     {{"center_point_box", FormatAttribute(in.Int("center_point_box", 0) != 0)},
                      {"use_score_threshold", FormatAttribute(given(4))}});
}

ImportRule WithComputedCount(ImportRule constant_count) {
  return [constant_count = std::move(constant_count)](NodeImport& in) {
    const Tensor* count = in.Has(1) ? ConstantOf(in.Input(1)) : nullptr;
    if (!in.Has(1) || (count != nullptr && ToInts(*count) != Shape{0})) return constant_count(in);
    in.Int("sorted", 1);  // Sorted is one of the orders that 0 allows.
    return in.ApplyAll("onnx_TopK", in.inputs(),
                       {{"axis", FormatAttribute(in.Int("axis", -1))},
                        {"largest", FormatAttribute(in.Int("largest", 1) != 0)}});
  };
}

Values GivenInputs(const NodeImport& in) {
  Values inputs;
  for (size_t i = 0; i < in.num_inputs() && in.Has(i); ++i) inputs.push_back(in.Input(i));
  return inputs;
}

void AddTensorSequenceRules(ImportRules& rules) {
  for (const std::string name : {"SequenceAt", "SequenceLength"}) {
    rules[name] = [name](NodeImport& in) { return in.ApplyAll("onnx_" + name, in.inputs()); };
  }
  rules["SequenceEmpty"] = [](NodeImport& in) {
    const std::optional<DType> dtype =
        FromOnnxTypeCode(in.Int("dtype", OnnxTypeCode(DType::kFloat32)));
    OCTAVO_REQUIRE(dtype, "its type is not supported");
    return in.ApplyAll("onnx_SequenceEmpty", {}, {{"dtype", FormatAttribute(RunType(*dtype))}});
  };
  rules["SequenceConstruct"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_SequenceConstruct", in.inputs(), {{"num_args", Cat(in.num_inputs())}});
  };
  rules["SequenceInsert"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_SequenceInsert", GivenInputs(in),
                       {{"use_position", FormatAttribute(in.Has(2))}});
  };
  rules["SequenceErase"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_SequenceErase",
                       {in.Input(0), in.Has(1) ? in.Input(1) : in.Scalar(-1, DType::kInt64)});
  };
  rules["SplitToSequence"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_SplitToSequence", GivenInputs(in),
                       {{"axis", FormatAttribute(in.Int("axis", 0))},
                        {"keepdims", FormatAttribute(in.Int("keepdims", 1) != 0)},
                        {"use_split", FormatAttribute(in.Has(1))}});
  };
  rules["ConcatFromSequence"] = [](NodeImport& in) {
    return in.ApplyAll("onnx_ConcatFromSequence", in.inputs(),
                       {{"axis", FormatAttribute(in.Attribute<int64_t>("axis"))},
                        {"new_axis", FormatAttribute(in.Int("new_axis", 0) != 0)}});
  };
}

}  // namespace

void AddDynamicShapeRules(ImportRules& rules) {
  rules["NonZero"] = [](NodeImport& in) { return in.ApplyAll("onnx_NonZero", in.inputs()); };
  rules["Compress"] = Compress;
  rules["Unique"] = Unique;
  rules["NonMaxSuppression"] = NonMaxSuppression;
  rules["TopK"] = WithComputedCount(rules.at("TopK"));
  AddTensorSequenceRules(rules);
}

}  // namespace octavo::onnx_io
