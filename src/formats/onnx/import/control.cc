// Constants, and operators that do nothing in inference.

#include "formats/onnx/import/importer.h"

namespace octavo::onnx_io {
namespace {

Values Constant(NodeImport& in) {
  if (in.HasAttribute("value_int")) {
    return {in.Constant(Tensor(Shape(), Shape{in.Attribute<int64_t>("value_int")}))};
  }
  if (in.HasAttribute("value_ints")) return {in.IntList(in.Ints("value_ints"))};
  if (in.HasAttribute("value_float")) return {in.Scalar(in.Attribute<float>("value_float"))};
  if (in.HasAttribute("value_floats")) {
    const auto& numbers = in.Attribute<std::vector<float>>("value_floats");
    return {in.Constant(Tensor({std::ssize(numbers)}, numbers))};
  }
  const char* name = in.HasAttribute("sparse_value") ? "sparse_value" : "value";
  return {in.Constant(in.Attribute<Tensor>(name))};
}

Values Dropout(NodeImport& in) {
  const bool training = in.Has(2) && ToFloat(in.ConstantInput(2, "training_mode")) != 0;
  OCTAVO_REQUIRE(!training || (in.Has(1) && ToFloat(in.ConstantInput(1, "ratio")) == 0),
                 "it is in training mode; export the model for inference");
  if (!in.HasOutput(1)) return {in.Input(0)};
  const Value ones = in.Apply("ones_like", {in.Input(0)});
  return {in.Input(0), in.opset() < 10 ? ones : in.Cast(ones, DType::kBool)};
}

}  // namespace

void AddControlRules(ImportRules& rules) {
  rules["Constant"] = Constant;
  rules["Identity"] = [](NodeImport& in) { return Values{in.Input(0)}; };
  rules["Dropout"] = Dropout;
  // An optional that holds a value is that value, and no other kind gets into a model.
  rules["Optional"] = rules["OptionalGetElement"] = [](NodeImport& in) {
    OCTAVO_REQUIRE(in.Has(0), "an empty optional is not supported");
    return Values{in.Input(0)};
  };
  rules["OptionalHasElement"] = [](NodeImport& in) {
    return Values{in.Scalar(in.Has(0) ? 1 : 0, DType::kBool)};
  };
}

}  // namespace octavo::onnx_io
