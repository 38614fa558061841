#include "calibration/whole_feeds.h"

#include <algorithm>

#include "core/shape.h"
#include "graph/control_flow.h"
#include "graph/infer.h"

namespace octavo {

bool IsOneSample(const Graph& graph, const TensorMap& batch) {
  const auto leads_with_no_batch = [&](const NodePtr& input) {
    const auto given = batch.find(batch.contains("") ? "" : input->name());
    const Shape declared = DeclaredInfo(*input).shape.value_or(Shape());
    return given != batch.end() && Rank(declared) > 1 && declared[0] > 1 &&
           given->second.rank() == Rank(declared) && given->second.shape()[0] == declared[0];
  };
  if (std::ranges::none_of(graph.inputs(), leads_with_no_batch)) return false;
  const Shape first = DeclaredInfo(*graph.inputs()[0]).shape.value_or(Shape());
  const auto given = batch.find(graph.inputs()[0]->name());
  const bool is_frame =
      Rank(first) > 1 && first[0] == 1 && given != batch.end() && given->second.shape() == first;
  return is_frame || HasDynamicNodes(graph);
}

bool IsStackOfInputs(const Graph& graph, const TensorMap& batch) {
  if (graph.inputs().size() != 1 || batch.size() != 1) return false;
  const std::optional<Shape> declared = DeclaredInfo(*graph.inputs()[0]).shape;
  return declared && batch.begin()->second.rank() == Rank(*declared) + 1 && HasDynamicNodes(graph);
}

}  // namespace octavo
