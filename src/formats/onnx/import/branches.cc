// If: settled on loading where it can be, and otherwise left to the run.

#include <algorithm>

#include "core/shape.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/structure.h"
#include "graph/control_flow.h"

namespace octavo::onnx_io {
namespace {

const OnnxGraph& SideOf(const NodeImport& in, bool condition) {
  return in.Subgraph(condition ? "then_branch" : "else_branch");
}

Values ImportSide(NodeImport& in, bool condition, bool is_certain = false) {
  Values outputs = in.importer().AddBody(SideOf(in, condition), {}, is_certain);
  OCTAVO_REQUIRE(outputs.size() == in.node().outputs.size() && !outputs.empty(), "it has ",
                 in.node().outputs.size(), " outputs, but a branch has ", outputs.size());
  return outputs;
}

/// The one node of a branch that is no constant, if it applies `op`.
const OnnxNode* SoleNode(const OnnxGraph& branch, const std::string& op) {
  const auto computes = [](const OnnxNode& node) { return node.op != "Constant"; };
  if (std::ranges::count_if(branch.nodes, computes) != 1) return nullptr;
  const OnnxNode& node = *std::ranges::find_if(branch.nodes, computes);
  return node.op == op ? &node : nullptr;
}

/// PyTorch writes squeeze(axis) as "if that dimension is 1, Squeeze, else Identity". What follows
/// is written for one rank, so the axis goes unless it is known not to be 1.
std::optional<bool> SqueezeApplies(NodeImport& in) {
  const OnnxGraph& branch = SideOf(in, true);
  const OnnxNode* squeeze = SoleNode(branch, "Squeeze");
  if (squeeze == nullptr || SoleNode(SideOf(in, false), "Identity") == nullptr) return std::nullopt;
  for (const OnnxNode& node : branch.nodes) {
    if (&node != squeeze) in.importer().AddNode(node);
  }
  const NodeImport inner(in.importer(), *squeeze);
  const Shape& shape = inner.DeclaredShape(inner.Input(0));
  return std::ranges::all_of(inner.IntsOrInput("axes", 1), [&](int64_t axis) {
    return shape[NormalizeAxis(axis, Rank(shape))] <= 1;
  });
}

/// The values of one side, which refuse a run that would take the other.
Values Guarded(NodeImport& in, Values values, bool condition, const std::string& reason) {
  const Attributes attributes = {
      {"expected", FormatAttribute(condition)},
      {"message", Cat("these inputs take the ", condition ? "else" : "then", " branch, ", reason)}};
  for (Value& value : values) {
    OCTAVO_REQUIRE(!in.importer().IsSequence(value), "its branches do not agree on a sequence");
    value = in.Apply("_require", {value, in.Input(0)}, attributes);
  }
  return values;
}

bool RanksDiffer(const NodeImport& in, const Values& a, const Values& b) {
  return !std::ranges::equal(a, b, [&](const Value& left, const Value& right) {
    const std::optional<Shape>& one = in.Declared(left).shape;
    const std::optional<Shape>& other = in.Declared(right).shape;
    return !one || !other || one->size() == other->size();
  });
}

constexpr const char* kOtherRank = "whose outputs have another rank than at the declared sizes";

Values Choose(NodeImport& in, const Values& then_values, const Values& else_values) {
  Values inputs = {in.Input(0)};
  inputs.insert(inputs.end(), then_values.begin(), then_values.end());
  inputs.insert(inputs.end(), else_values.begin(), else_values.end());
  return in.ApplyAll("_if", inputs, {{"num_args", Cat(inputs.size())}});
}

/// For a condition that follows from the declared sizes. The other side serves other sizes, if it
/// can.
Values ChooseOrGuard(NodeImport& in, bool usual) {
  const Values taken = ImportSide(in, usual);
  Values other;
  try {
    other = ImportSide(in, !usual);
  } catch (const Error& error) {
    return Guarded(in, taken, usual, Cat("which cannot run: ", error.what()));
  }
  if (RanksDiffer(in, taken, other)) return Guarded(in, taken, usual, kOtherRank);
  return usual ? Choose(in, taken, other) : Choose(in, other, taken);
}

Values If(NodeImport& in) {
  if (const Tensor* condition = ConstantOf(in.Input(0))) {
    return ImportSide(in, IsTrue(*condition), /*is_certain=*/true);
  }
  const std::optional<Tensor>& declared = in.Declared(in.Input(0)).constant;
  if (const std::optional<bool> squeezes = SqueezeApplies(in)) {
    const bool condition = declared ? IsTrue(*declared) : *squeezes;
    const Values values = ImportSide(in, condition, /*is_certain=*/true);
    // Squeeze itself refuses any other size.
    return condition ? values : Guarded(in, values, false, kOtherRank);
  }
  if (declared) return ChooseOrGuard(in, IsTrue(*declared));
  const Values then_values = ImportSide(in, true);
  return Choose(in, then_values, ImportSide(in, false));
}

}  // namespace

void AddBranchRule(ImportRules& rules) { rules["If"] = If; }

}  // namespace octavo::onnx_io
