// What the importer does for subgraphs and sequences.

#include <algorithm>

#include "core/limits.h"
#include "formats/onnx/import/importer.h"
#include "graph/control_flow.h"

namespace octavo::onnx_io {

const OnnxGraph& NodeImport::Subgraph(const std::string& name) const {
  return *Attribute<std::shared_ptr<const OnnxGraph>>(name);
}

Values Importer::AddBody(const OnnxGraph& body, const Values& arguments, bool is_certain) {
  OCTAVO_REQUIRE(body.inputs.size() == arguments.size(), "its subgraph takes ", body.inputs.size(),
                 " inputs, but is given ", arguments.size());
  OCTAVO_REQUIRE(nesting_ < kMaxNesting, "it is past the limit of ", kMaxNesting,
                 " nested branches and loops");
  // A loop's body may be read several times, and so may each loop inside it.
  body_nodes_ += std::ssize(body.nodes) + 1;
  OCTAVO_REQUIRE(body_nodes_ <= kMaxNodes, "the subgraphs are past the limit of ", kMaxNodes,
                 " nodes");

  std::map<std::string, Value> hidden;
  const auto hide = [&](const std::string& name) {
    if (const auto outer = tensors_.find(name); outer != tensors_.end()) hidden.insert(*outer);
  };
  for (const OnnxPort& input : body.inputs) hide(input.name);
  for (const OnnxNode& node : body.nodes) std::ranges::for_each(node.outputs, hide);
  const bool was_conditional = std::exchange(is_conditional_, is_conditional_ || !is_certain);
  const Value outer_changing = changing_value_;
  if (!arguments.empty() && !IsSequence(arguments.front())) changing_value_ = arguments.front();
  ++nesting_;
  const auto leave = [&] {
    for (const auto& [name, value] : hidden) tensors_[name] = value;
    is_conditional_ = was_conditional;
    changing_value_ = outer_changing;
    --nesting_;
  };

  Values outputs;
  try {
    for (size_t i = 0; i < arguments.size(); ++i) tensors_[body.inputs[i].name] = arguments[i];
    for (const OnnxNode& node : body.nodes) AddNode(node);
    for (const OnnxPort& output : body.outputs) outputs.push_back(Find(output.name));
  } catch (const Error&) {
    leave();
    throw;
  }
  leave();
  return outputs;
}

bool Importer::GivesSequence(const Node& node, int output) const {
  const auto is_sequence = [&](int slot) { return IsSequence(node.inputs()[slot]); };
  switch (ControlOf(node)) {
    case Control::kBranch:
      return is_sequence(BranchSlot(node, 0, output));
    case Control::kLoopBegin:
      return is_sequence(output);
    case Control::kLoopEnd:
      return is_sequence(kLoopHeader + output);
    case Control::kSequence:
      return !node.Is("onnx_SequenceAt") && !node.Is("onnx_SequenceLength") &&
             !node.Is("onnx_ConcatFromSequence");
    case Control::kNone:
      break;
  }
  for (const Value& input : node.inputs()) {
    OCTAVO_REQUIRE(!IsSequence(input), Quote(NameOf(input)), " is a sequence, not a tensor");
  }
  return false;
}

}  // namespace octavo::onnx_io
