#include "quantizer/exclude_after.h"

#include <algorithm>
#include <set>

#include "core/check.h"

namespace octavo {
namespace {

Value FindOrSuggest(const Graph& graph, const std::string& name) {
  if (const std::optional<Value> value = graph.FindValue(name)) return *value;
  std::vector<std::string> known;
  for (const NodePtr& node : graph.nodes()) known.push_back(node->output_name(0));
  Fail("exclude_after: the model has no value or node ", Quote(name), Suggestion(name, known));
}

/// The names of the nodes that `starts` picks, and of all that compute from them.
template <class Starts>
std::set<std::string> Downstream(const Graph& graph, const Starts& starts) {
  std::set<std::string> names;
  const auto is_reached = [&](const Value& input) { return names.contains(input.node->name()); };
  for (const NodePtr& node : graph.nodes()) {
    if (starts(*node) || std::ranges::any_of(node->inputs(), is_reached))
      names.insert(node->name());
  }
  return names;
}

}  // namespace

std::map<std::string, std::string> NodesAfter(const Graph& original, const Graph& fused,
                                              const std::vector<std::string>& names) {
  std::map<std::string, std::string> reasons;
  for (const std::string& name : names) {
    const Value cut = FindOrSuggest(original, name);
    const std::set<std::string> after = Downstream(original, [&](const Node& node) {
      return std::ranges::find(node.inputs(), cut) != node.inputs().end();
    });
    // A layer keeps its name through fusion. One that lies before the cut stays INT8 even if it
    // took in steps that lie after it, since those work on its unrounded sum.
    for (const std::string& node :
         Downstream(fused, [&](const Node& layer) { return after.contains(layer.name()); })) {
      reasons.emplace(node, "it comes after " + Quote(name));
    }
  }
  return reasons;
}

}  // namespace octavo
