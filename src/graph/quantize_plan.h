#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/quantize_rule.h"
#include "graph/registry.h"

namespace octavo {

class GraphFacts;

struct PlanOptions {
  /// Original node names or glob patterns. One that matches nothing is an error.
  std::vector<std::string> excluded_sym_names;
  /// Octavo's operator names or the file's own.
  std::vector<std::string> excluded_op_names;
  /// The user's graph, so that the names of nodes that were folded away are no error. May be null.
  const Graph* original = nullptr;
  /// Further nodes to keep float, by their name in the planned graph, each with the reason.
  std::map<std::string, std::string> kept_float;
  /// Which values, by name, get a calibrated range. Empty accepts all.
  std::function<bool(const std::string&)> calib_layer;
  /// Lifts the pair rule.
  bool full_range_weights = false;
  /// Whether layers that work on tokens find a range for each in the run.
  bool per_token = true;
  /// Whether every layer that can does so, with each row of its data as a token.
  bool per_row = false;
  /// Whether light operators run in INT8 also where that does not pay.
  bool quantizes_all = false;
  /// Typical shapes, which let the rules see ranks and channel counts.
  ShapeMap input_shapes;
};

struct LayerPlan {
  NodePtr node;
  /// `rule.reason` says why a layer is not quantized.
  QuantizeRule rule;
  /// The quantized operator writes float32, with no rounding of its output.
  bool writes_float = false;

  bool quantized() const { return rule.reason.empty(); }
};

/// Values that have one encoding in their 8-bit form.
struct RangeGroup {
  std::vector<Value> members;
  /// The members at which real numbers are rounded; the others only pass codes on.
  std::vector<Value> sources;
  /// False if the range is found at run time.
  bool calibrated = true;
};

/// What becomes of each node and value of a fused float graph. It drives the rewrite, the
/// accuracy steps and the report.
struct QuantizePlan {
  std::shared_ptr<const Graph> graph;
  /// By node id. Variables and constants have entries too, which are never quantized.
  std::vector<LayerPlan> layers;
  std::vector<RangeGroup> groups;
  /// By value id: its place in `groups`, or -1 if it has no 8-bit form.
  std::vector<int> group_ids;

  const LayerPlan& LayerOf(const Node& node) const { return layers[graph->IdOf(node)]; }
  int GroupOf(const Value& value) const { return group_ids[graph->IdOf(value)]; }
};

/// The operator's rule with a role for every slot, if the node's types and weights allow it.
QuantizeRule AskOperator(const Node& node, const GraphFacts& facts);
/// The inputs that a quantized layer reads as 8-bit data.
std::vector<Value> ActivationsOf(const LayerPlan& layer);

QuantizePlan PlanQuantization(const Graph& fused, const Registry& registry,
                              const PlanOptions& options);

}  // namespace octavo
