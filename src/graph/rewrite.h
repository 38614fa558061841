#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace octavo {

/// The state of a Rewrite: what each value of the old graph has become.
class Rewriter {
 public:
  explicit Rewriter(const Graph& graph) : graph_(graph), replacements_(graph.num_values()) {}

  /// The new value for one of an old node that has been visited.
  const Value& Map(const Value& old_value) const { return replacements_[graph_.IdOf(old_value)]; }
  /// An old node's spec with its inputs mapped, ready to edit.
  NodeSpec MappedSpec(const Node& old_node) const;

 private:
  friend Graph Rewrite(const Graph&,
                       const std::function<std::vector<Value>(const NodePtr&, const Rewriter&)>&);
  const Graph& graph_;
  std::vector<Value> replacements_;
};

/// Gives a new value for each output of an old node, or none to keep the node over its mapped
/// inputs. To fuse a chain, answer at its last node: the others drop out once nothing reads them.
using RewriteRule = std::function<std::vector<Value>(const NodePtr& old_node, const Rewriter&)>;

/// The one way that a pass makes its graph. Visits the nodes in order, shares those that did not
/// change, keeps the names and order of inputs and outputs, and the metadata.
Graph Rewrite(const Graph& graph, const RewriteRule& rule);

}  // namespace octavo
