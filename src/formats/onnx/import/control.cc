// Constants, operators that do nothing in inference, and branches that are settled on loading.

#include <algorithm>

#include "core/shape.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/structure.h"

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

const OnnxGraph& Branch(const NodeImport& in, bool condition) {
  return *in.Attribute<std::shared_ptr<const OnnxGraph>>(condition ? "then_branch" : "else_branch");
}

/// The one node of a branch that is no constant, if it applies `op`.
const OnnxNode* SoleNode(const OnnxGraph& branch, const std::string& op) {
  const auto computes = [](const OnnxNode& node) { return node.op != "Constant"; };
  if (std::ranges::count_if(branch.nodes, computes) != 1) return nullptr;
  const OnnxNode& node = *std::ranges::find_if(branch.nodes, computes);
  return node.op == op ? &node : nullptr;
}

/// PyTorch writes squeeze(axis) as "if that dimension is 1, Squeeze, else Identity". A rank cannot
/// vary, so the axis goes unless it is known not to be 1, and Squeeze refuses any other size.
bool SqueezeApplies(NodeImport& in) {
  const OnnxGraph& branch = Branch(in, true);
  const OnnxNode* squeeze = SoleNode(branch, "Squeeze");
  OCTAVO_REQUIRE(squeeze != nullptr && SoleNode(Branch(in, false), "Identity") != nullptr,
                 "its condition must follow from constants and the declared input shapes");
  for (const OnnxNode& node : branch.nodes) {
    if (&node != squeeze) in.importer().AddNode(node);
  }
  const NodeImport inner(in.importer(), *squeeze);
  const Shape& shape = inner.DeclaredShape(inner.Input(0));
  return std::ranges::all_of(inner.IntsOrInput("axes", 1), [&](int64_t axis) {
    return shape[NormalizeAxis(axis, Rank(shape))] <= 1;
  });
}

Values If(NodeImport& in) {
  const std::optional<Tensor>& condition = in.Declared(in.Input(0)).constant;
  const OnnxGraph& branch = Branch(in, condition ? ToFloat(*condition) != 0 : SqueezeApplies(in));
  for (const OnnxNode& node : branch.nodes) in.importer().AddNode(node);
  Values outputs;
  for (const OnnxPort& output : branch.outputs) outputs.push_back(in.importer().Find(output.name));
  return outputs;
}

}  // namespace

void AddControlRules(ImportRules& rules) {
  rules["Constant"] = Constant;
  rules["Identity"] = [](NodeImport& in) { return Values{in.Input(0)}; };
  rules["Dropout"] = Dropout;
  rules["If"] = If;
}

}  // namespace octavo::onnx_io
