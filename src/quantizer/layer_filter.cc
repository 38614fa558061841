#include "quantizer/layer_filter.h"

#include <algorithm>
#include <utility>

namespace octavo {

LayerFilter::LayerFilter(std::function<bool(const std::string&)> accepts, const QuantizePlan& plan)
    : accepts_(std::move(accepts)) {
  for (const NodePtr& node : plan.graph->nodes()) {
    for (const Origin& origin : node->origins()) {
      if (origin.output.empty() || origin.output == node->output_name(0)) continue;
      merged_[node->output_name(0)].push_back(origin.output);
    }
  }
  std::vector<std::string> rounded;
  for (const RangeGroup& group : plan.groups) {
    for (const Value& value : group.members) {
      if (!value.node->is_constant()) rounded.push_back(NameOf(value));
    }
  }
  rule_ = FindRule(plan, rounded);
  accepts_nothing_ =
      !rounded.empty() &&
      std::ranges::none_of(rounded, [&](const std::string& name) { return Calibrates(name); });
}

LayerFilter::Rule LayerFilter::FindRule(const QuantizePlan& plan,
                                        const std::vector<std::string>& rounded) {
  const auto accepts = [&](const std::string& name) { return Accepts(name); };
  std::vector<std::string> merged;
  for (const std::string& name : rounded)
    merged.insert(merged.end(), merged_[name].begin(), merged_[name].end());
  const int64_t own = std::ranges::count_if(rounded, accepts);
  if (merged.empty()) return Rule::kOwnName;
  // One that rules layers out says yes to what it was not written for.
  const Graph& graph = *plan.graph;
  if (std::ranges::all_of(graph.inputs(), accepts, &Node::name) &&
      std::ranges::all_of(graph.outputs(), accepts, &GraphOutput::name)) {
    return Rule::kAllNames;
  }
  // So does one that rules out the input and a few fused values.
  const bool is_lenient = 2 * own > std::ssize(rounded) && std::ranges::all_of(merged, accepts);
  return is_lenient ? Rule::kOwnName : Rule::kAnyName;
}

bool LayerFilter::Accepts(const std::string& name) {
  if (!answers_.contains(name)) answers_.emplace(name, accepts_(name));
  return answers_.at(name);
}

bool LayerFilter::Calibrates(const std::string& name) {
  const auto accepts = [&](const std::string& other) { return Accepts(other); };
  if (rule_ == Rule::kOwnName) return Accepts(name);
  if (rule_ == Rule::kAllNames) return Accepts(name) && std::ranges::all_of(merged_[name], accepts);
  return Accepts(name) || std::ranges::any_of(merged_[name], accepts);
}

}  // namespace octavo
