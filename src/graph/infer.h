#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/value_info.h"

namespace octavo {

using InfoMap = std::map<std::string, ValueInfo>;

/// What inference found about every value of a graph, which must outlive it.
class GraphFacts {
 public:
  GraphFacts(const Graph& graph, std::vector<ValueInfo> infos)
      : graph_(&graph), infos_(std::move(infos)) {}

  const ValueInfo& operator[](const Value& value) const { return infos_[graph_->IdOf(value)]; }
  NodeFacts Of(const Node& node) const;
  /// 0 if the operator does not count them or a shape is open.
  int64_t Multiplies(const Node& node) const;

 private:
  const Graph* graph_;
  std::vector<ValueInfo> infos_;
};

enum class Evaluate : uint8_t {
  /// Enough for shape arithmetic.
  kSmallConstants,
  kAllConstants,
};

/// Infers as much as follows from the constants, the variables' declarations and `known`, which
/// is by variable name and wins over a declaration. A conflict is an error that names the node.
GraphFacts Infer(const Graph& graph, const InfoMap& known = {},
                 Evaluate evaluate = Evaluate::kSmallConstants);

InfoMap WithShapes(const ShapeMap& shapes);
/// From a variable's `__shape__` and `__dtype__`.
ValueInfo DeclaredInfo(const Node& variable);

/// One step of Infer, for a reader that needs to know about values as it builds them.
std::vector<ValueInfo> InferNode(const Node& node, std::vector<ValueInfo> inputs,
                                 Evaluate evaluate);

/// The shape rule alone, for a node whose types are settled. It fills in `inputs`, and returns the
/// outputs with the shapes that follow from those.
std::vector<ValueInfo> InferShapesOfNode(const Node& node, std::vector<ValueInfo>& inputs,
                                         std::vector<ValueInfo> outputs);

/// Runs one node on plain tensors: the constant evaluator. A label's tensor is ignored.
std::vector<Tensor> EvaluateNode(const Node& node, const std::vector<Tensor>& inputs);

}  // namespace octavo
