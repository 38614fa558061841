#include "formats/onnx/import/formulas.h"

namespace octavo::onnx_io {

Term TermOf(NodeImport& in, const Value& value) {
  return {{[&in](const std::string& op, Values inputs, Attributes attributes) {
             return in.ApplyAll(op, std::move(inputs), std::move(attributes));
           },
           [&in](const Tensor& tensor) { return in.Constant(tensor); }},
          value};
}

Term AlongAxis(const Term& list, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = -1;
  return list.Reshape(shape);
}

DType TypeAttribute(const NodeImport& in, const char* name, DType otherwise) {
  if (!in.HasAttribute(name)) return otherwise;
  const int64_t code = in.Attribute<int64_t>(name);
  const std::optional<DType> dtype = FromOnnxTypeCode(code);
  OCTAVO_REQUIRE(dtype, "the element type number ", code, " is not supported");
  return RunType(*dtype);
}

}  // namespace octavo::onnx_io
