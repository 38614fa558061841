#include "graph/graph.h"

#include <algorithm>
#include <unordered_set>

#include "core/check.h"
#include "core/limits.h"

namespace octavo {

std::vector<NodePtr> PostOrder(std::span<const Value> values) {
  struct Frame {
    const NodePtr* node;
    size_t next_input;
  };
  std::vector<NodePtr> order;
  std::unordered_set<const Node*> seen;
  std::vector<Frame> stack;
  const auto enter = [&](const NodePtr& node) {
    if (seen.insert(node.get()).second) stack.push_back({&node, 0});
  };
  for (const Value& value : values) {
    enter(value.node);
    while (!stack.empty()) {
      Frame& top = stack.back();
      if (top.next_input < (*top.node)->inputs().size()) {
        enter((*top.node)->inputs()[top.next_input++].node);
      } else {
        order.push_back(*top.node);
        stack.pop_back();
      }
    }
  }
  return order;
}

Graph::Graph(std::vector<GraphOutput> outputs, std::vector<NodePtr> inputs, Metadata metadata)
    : outputs_(std::move(outputs)), inputs_(std::move(inputs)), metadata_(std::move(metadata)) {
  OCTAVO_REQUIRE(!outputs_.empty(), "the graph has no outputs");
  std::vector<Value> roots;
  for (const GraphOutput& output : outputs_) {
    const Value& value = output.value;
    OCTAVO_REQUIRE(value.node && value.index >= 0 && value.index < value.node->num_outputs(),
                   "the output ", Quote(output.name), " is not computed by any node");
    roots.push_back(value);
  }
  for (const NodePtr& input : inputs_) roots.push_back({input});
  nodes_ = PostOrder(roots);
  OCTAVO_REQUIRE(std::ssize(nodes_) <= kMaxNodes, "the graph is past the limit of ", kMaxNodes,
                 " nodes");

  node_ids_.reserve(nodes_.size());
  for (const NodePtr& node : nodes_) {
    node_ids_.emplace(node.get(), static_cast<int>(first_value_ids_.size()));
    first_value_ids_.push_back(num_values());
    uses_.resize(uses_.size() + node->num_outputs());
    for (int slot = 0; slot < std::ssize(node->inputs()); ++slot) {
      uses_[IdOf(node->inputs()[slot])].push_back({node, slot});
    }
  }
  is_output_.resize(uses_.size());
  for (const GraphOutput& output : outputs_) is_output_[IdOf(output.value)] = true;

  const std::unordered_set<NodePtr> listed(inputs_.begin(), inputs_.end());
  const auto as_label = [](const Use& use) {
    return use.node->slots()[use.slot].kind == SlotKind::kLabel;
  };
  for (const NodePtr& node : nodes_) {
    if (!node->is_variable() || listed.contains(node)) continue;
    if (IsOutput({node}) || !std::ranges::all_of(UsesOf({node}), as_label)) inputs_.push_back(node);
  }
}

NodePtr Graph::SoleConsumer(const Value& value) const {
  const std::vector<Use>& uses = UsesOf(value);
  return uses.size() == 1 && !IsOutput(value) ? uses[0].node : nullptr;
}

std::optional<Value> Graph::FindValue(const std::string& name) const {
  for (const NodePtr& node : nodes_) {
    for (int i = 0; i < node->num_outputs(); ++i) {
      if (node->output_name(i) == name) return Value{node, i};
    }
  }
  for (const GraphOutput& output : outputs_) {
    if (output.name == name) return output.value;
  }
  for (const NodePtr& node : nodes_) {
    if (node->name() == name) return Value{node};
  }
  return std::nullopt;
}

Graph Graph::WithOutputs(std::vector<GraphOutput> outputs) const {
  Graph result(std::move(outputs), {}, metadata_);
  const auto old_place = [&](const NodePtr& input) {
    return std::ranges::find(inputs_, input) - inputs_.begin();
  };
  std::ranges::stable_sort(result.inputs_, {}, old_place);
  return result;
}

Graph Graph::WithMetadata(Metadata metadata) const {
  Graph result = *this;
  result.metadata_ = std::move(metadata);
  return result;
}

std::vector<GraphOutput> NameOutputs(std::span<const Value> values) {
  std::vector<GraphOutput> outputs;
  for (const Value& value : values) outputs.push_back({NameOf(value), value});
  return outputs;
}

}  // namespace octavo
