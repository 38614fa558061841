#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace octavo {

struct GraphOutput {
  std::string name;
  Value value;
};

/// One reading of a value: input `slot` of `node`.
struct Use {
  NodePtr node;
  int slot = 0;
};

using Metadata = std::map<std::string, std::string>;

/// Every node that the values depend on, each after its inputs, in MXNet's depth-first order.
std::vector<NodePtr> PostOrder(std::span<const Value> values);

/// An immutable, indexed view of the nodes that lead to some outputs.
class Graph {
 public:
  /// `inputs` fixes the order of the variables to feed and may hold unused ones. Other variables,
  /// except labels, follow in post-order.
  explicit Graph(std::vector<GraphOutput> outputs, std::vector<NodePtr> inputs = {},
                 Metadata metadata = {});

  const std::vector<NodePtr>& nodes() const { return nodes_; }
  const std::vector<NodePtr>& inputs() const { return inputs_; }
  const std::vector<GraphOutput>& outputs() const { return outputs_; }
  const Metadata& metadata() const { return metadata_; }

  /// Dense numbers, for tables: a node's place in nodes(), and a value's in [0, num_values()).
  int IdOf(const Node& node) const { return node_ids_.at(&node); }
  int IdOf(const Value& value) const { return first_value_ids_[IdOf(*value.node)] + value.index; }
  int num_values() const { return static_cast<int>(uses_.size()); }

  const std::vector<Use>& UsesOf(const Value& value) const { return uses_[IdOf(value)]; }
  bool IsOutput(const Value& value) const { return is_output_[IdOf(value)]; }
  /// The node that reads the value, if that is its only use and it is no output. Otherwise null.
  NodePtr SoleConsumer(const Value& value) const;

  /// By value name, then by graph output name, then by node name (its first output).
  std::optional<Value> FindValue(const std::string& name) const;

  /// The same metadata, with those inputs that the new outputs need.
  Graph WithOutputs(std::vector<GraphOutput> outputs) const;
  Graph WithMetadata(Metadata metadata) const;

 private:
  std::vector<GraphOutput> outputs_;
  std::vector<NodePtr> inputs_;
  Metadata metadata_;
  std::vector<NodePtr> nodes_;
  std::unordered_map<const Node*, int> node_ids_;
  std::vector<int> first_value_ids_;
  std::vector<std::vector<Use>> uses_;
  std::vector<bool> is_output_;
};

/// Graph outputs that go by their values' names.
std::vector<GraphOutput> NameOutputs(std::span<const Value> values);

}  // namespace octavo
