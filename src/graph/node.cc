#include "graph/node.h"

#include "core/check.h"
#include "core/limits.h"
#include "graph/attributes.h"
#include "graph/operator.h"

namespace octavo {
namespace {

std::vector<std::string> OutputSlots(const Node& node) {
  return node.op()->outputs ? node.op()->outputs(node) : std::vector<std::string>{"output"};
}

std::string DescribeSpec(const NodeSpec& spec) {
  if (spec.op != nullptr) return Cat("node ", Quote(spec.name), " (", spec.op->name, ")");
  return Cat(spec.constant ? "parameter " : "variable ", Quote(spec.name));
}

}  // namespace

Node::Node(const Operator& op, const Attributes& attributes)
    : spec_{.op = &op, .attributes = attributes} {
  ParseParameters();
}

Node::Node(NodeSpec spec) : spec_(std::move(spec)) {
  if (op() == nullptr) {
    OCTAVO_REQUIRE(inputs().empty(), "a variable takes no inputs");
    spec_.output_names = {name()};
    return;
  }
  ParseParameters();
  if (slots_.size() != inputs().size()) {
    std::vector<std::string> names;
    for (size_t i = 0; i < slots_.size() && i < 16; ++i) names.push_back(slots_[i].name);
    Fail("expected ", slots_.size(), " inputs (", Join(names), "), got ", inputs().size());
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Value& input = inputs()[i];
    OCTAVO_REQUIRE(input.node != nullptr, "the input '", slots_[i].name, "' is missing");
    OCTAVO_REQUIRE(input.index >= 0 && input.index < input.node->num_outputs(), "the input '",
                   slots_[i].name, "' reads output ", input.index, " of ", Describe(*input.node),
                   ", which has ", input.node->num_outputs());
  }
  const std::vector<std::string> outputs = OutputSlots(*this);
  OCTAVO_REQUIRE(!outputs.empty(), "it has no outputs");
  spec_.output_names.resize(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (spec_.output_names[i].empty()) spec_.output_names[i] = Cat(name(), '_', outputs[i]);
  }
  if (origins().empty()) spec_.origins = {{name(), op()->name, output_name(0)}};
}

Node::~Node() {
  // Freeing a long chain by recursion would overflow the stack, so the outermost call does it all.
  thread_local std::vector<Value>* pending = nullptr;
  if (pending != nullptr) {
    for (Value& input : spec_.inputs) pending->push_back(std::move(input));
    return;
  }
  pending = &spec_.inputs;
  while (!pending->empty()) {
    const Value released = std::move(pending->back());
    pending->pop_back();
  }
  pending = nullptr;
}

void Node::ParseParameters() {
  if (op()->parameters.parse) params_ = op()->parameters.parse(attributes());
  if (op()->variadic_inputs) {
    const auto count = attributes().find("num_args");
    OCTAVO_REQUIRE(
        count == attributes().end() || ParseAttribute<int64_t>(count->second) <= kMaxNodeInputs,
        "num_args is past the limit of ", kMaxNodeInputs);
    slots_ = op()->variadic_inputs(*this);
    return;
  }
  for (const Slot& slot : op()->inputs) {
    if (!op()->has_input || op()->has_input(*this, slot.name)) slots_.push_back(slot);
  }
}

bool Node::Is(std::string_view op_name) const { return op() != nullptr && op()->name == op_name; }

int Node::FindSlot(std::string_view slot) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].name == slot) return static_cast<int>(i);
  }
  return -1;
}

int Node::SlotIndex(std::string_view slot) const {
  const int index = FindSlot(slot);
  OCTAVO_REQUIRE(index >= 0, Describe(*this), " has no input ", Quote(slot));
  return index;
}

NodePtr MakeNode(NodeSpec spec) {
  const std::string description = DescribeSpec(spec);
  return WithContext(description, [&] { return std::make_shared<const Node>(std::move(spec)); });
}

Value MakeVariable(std::string name, Attributes attributes) {
  return {MakeNode({.name = std::move(name), .attributes = std::move(attributes)})};
}

Value MakeConstant(std::string name, Tensor value) {
  return {MakeNode({.name = std::move(name), .constant = std::move(value)})};
}

std::vector<Slot> SlotsOf(const Operator& op, const Attributes& attributes) {
  return Node(op, attributes).slots();
}

std::string DefaultOutputName(const Node& node, int index) {
  return node.op() == nullptr ? node.name() : Cat(node.name(), '_', OutputSlots(node).at(index));
}

std::vector<Value> OutputsOf(const NodePtr& node) {
  std::vector<Value> values;
  for (int i = 0; i < node->num_outputs(); ++i) values.push_back({node, i});
  return values;
}

std::string Describe(const Node& node) { return DescribeSpec(node.spec()); }

}  // namespace octavo
