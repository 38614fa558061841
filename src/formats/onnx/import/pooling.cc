#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/window.h"

namespace octavo::onnx_io {
namespace {

/// Whether rounding up can give a last window that holds no data, which "ceil" drops.
bool MayEndPastData(const WindowParams& window) {
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const int64_t extent = (window.kernel[axis] - 1) * window.dilate[axis] + 1;
    if (window.stride[axis] + window.pad_end[axis] > extent) return true;
  }
  return false;
}

ImportRule Pool(const std::string& type, bool global) {
  return [=](NodeImport& in) -> Values {
    Attributes attributes = {{"global_pool", "True"}};
    if (!global) {
      const WindowParams window = ReadWindow(in, in.Attribute<Shape>("kernel_shape"));
      attributes = WindowAttributes(window);
      if (in.Int("ceil_mode", 0) != 0 && window.auto_pad == AutoPad::kNone) {
        attributes["pooling_convention"] = MayEndPastData(window) ? "ceil" : "full";
      }
      if (type == "avg") {
        attributes["count_include_pad"] = FormatAttribute(in.Int("count_include_pad", 0) != 0);
      }
    }
    attributes["pool_type"] = type;
    if (type == "lp") attributes["p_value"] = FormatAttribute(in.Int("p", 2));
    const Value x = in.Cast(in.Input(0), DType::kFloat32);
    Values outputs = {in.Cast(in.Apply("Pooling", {x}, attributes), in.TypeOf(in.Input(0)))};
    if (in.HasOutput(1)) {
      attributes["column_major"] = FormatAttribute(in.Int("storage_order", 0) != 0);
      outputs.push_back(in.Apply("onnx_MaxPoolIndices", {x}, attributes));
    }
    return outputs;
  };
}

/// The shape that pooling would have turned into the input's, as a list.
Value UnpooledShape(NodeImport& in) {
  const WindowParams window = ReadWindow(in, in.Attribute<Shape>("kernel_shape"));
  Shape extra;
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    extra.push_back(window.kernel[axis] - window.stride[axis] - window.pad[axis] -
                    window.pad_end[axis]);
  }
  const Value scaled = in.Apply("broadcast_mul", {in.Apply("shape_array", {in.Input(0)}),
                                                  in.IntList(Prepend(1, 1, window.stride))});
  return in.Apply("broadcast_add", {scaled, in.IntList(Prepend(0, 0, extra))});
}

Values MaxUnpool(NodeImport& in) {
  const Value shape = in.Has(2) ? in.Input(2) : UnpooledShape(in);
  const Value zeros = in.Apply("onnx_Expand", {in.Scalar(0), in.Reduce("prod", shape, {0})});
  const Value filled = in.Apply(
      "onnx_ScatterND", {zeros, in.Reshape(in.Input(1), {-1, 1}), in.Reshape(in.Input(0), {-1})});
  return {in.Apply("onnx_Reshape", {filled, shape})};
}

}  // namespace

void AddPoolingRules(ImportRules& rules) {
  rules["MaxPool"] = Pool("max", false);
  rules["AveragePool"] = Pool("avg", false);
  rules["LpPool"] = Pool("lp", false);
  rules["GlobalMaxPool"] = Pool("max", true);
  rules["GlobalAveragePool"] = Pool("avg", true);
  rules["GlobalLpPool"] = Pool("lp", true);
  rules["MaxUnpool"] = MaxUnpool;
}

}  // namespace octavo::onnx_io
