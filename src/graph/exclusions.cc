#include "graph/exclusions.h"

#include <algorithm>
#include <set>

#include "core/check.h"

namespace octavo {
namespace {

using NameSet = std::set<std::string>;

void CollectNames(const Graph& graph, NameSet& nodes, NameSet& ops) {
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() == nullptr) continue;
    nodes.insert(node->name());
    for (const Origin& origin : node->origins()) {
      nodes.insert(origin.name);
      ops.insert(origin.op);
    }
  }
}

NameSet MatchNodes(const std::vector<std::string>& patterns, const NameSet& known) {
  NameSet matched;
  for (const std::string& pattern : patterns) {
    // A name may itself hold brackets or stars.
    if (known.contains(pattern)) {
      matched.insert(pattern);
      continue;
    }
    bool found = false;
    for (const std::string& name : known) {
      if (!MatchesGlob(pattern, name)) continue;
      matched.insert(name);
      found = true;
    }
    OCTAVO_REQUIRE(found, "cannot exclude ", Quote(pattern), ": no node matches it",
                   Suggestion(pattern, std::vector(known.begin(), known.end())));
  }
  return matched;
}

NameSet MatchOperators(const std::vector<std::string>& names, const NameSet& in_graph,
                       const Registry& registry) {
  NameSet matched;
  for (const std::string& name : names) {
    const Operator* op = registry.Find(name);
    if (op == nullptr && !in_graph.contains(name)) {
      std::vector<std::string> known(in_graph.begin(), in_graph.end());
      for (const Operator* other : registry.List()) known.push_back(other->name);
      Fail("cannot exclude the operator ", Quote(name), ": there is none of that name",
           Suggestion(name, known));
    }
    matched.insert(name);
    if (op != nullptr) matched.insert(op->name);
  }
  return matched;
}

/// The names of the nodes that only combine one value with constants, as a bias does.
NameSet FindConstantArithmetic(const Graph& graph) {
  std::vector<bool> is_constant(graph.nodes().size());
  NameSet names;
  for (const NodePtr& node : graph.nodes()) {
    const auto computed = std::ranges::count_if(
        node->inputs(), [&](const Value& input) { return !is_constant[graph.IdOf(*input.node)]; });
    is_constant[graph.IdOf(*node)] = !node->is_variable() && computed == 0;
    if (computed != 1) continue;
    const ShapeRule rule = node->op()->shape_rule;
    const bool combines = node->inputs().size() == 2 &&
                          (rule == ShapeRule::kBroadcast || rule == ShapeRule::kElementwise);
    if (combines) names.insert(node->origins()[0].name);
  }
  return names;
}

}  // namespace

std::vector<std::string> FindExclusions(const Graph& graph, const Registry& registry,
                                        const PlanOptions& options) {
  NameSet known_nodes;
  NameSet known_ops;
  CollectNames(graph, known_nodes, known_ops);
  if (options.original != nullptr) CollectNames(*options.original, known_nodes, known_ops);
  NameSet nodes = MatchNodes(options.excluded_sym_names, known_nodes);
  const NameSet ops = MatchOperators(options.excluded_op_names, known_ops, registry);

  // Fusion keeps only the file's spelling of an operator, so Octavo's is looked up beforehand.
  std::map<std::string, std::string> excluded_op_of;
  for (const Graph* source : {options.original, &graph}) {
    if (source == nullptr) continue;
    for (const NodePtr& node : source->nodes()) {
      if (node->op() != nullptr && ops.contains(node->op()->name)) {
        excluded_op_of[node->origins()[0].name] = node->op()->name;
      }
    }
  }

  const bool needs_arithmetic = options.original != nullptr && !ops.empty();
  const NameSet arithmetic =
      needs_arithmetic ? FindConstantArithmetic(*options.original) : NameSet();

  const auto reason_for = [&](const Node& node) -> std::string {
    if (nodes.contains(node.name())) return Cat(Quote(node.name()), " is excluded");
    for (const Origin& origin : node.origins()) {
      if (nodes.contains(origin.name)) return Cat(Quote(origin.name), " is excluded");
      // A layer's bias is no Add to the user, however the file spells it.
      if (node.op()->multiplies && arithmetic.contains(origin.name)) continue;
      if (ops.contains(origin.op)) return Cat("the operator ", origin.op, " is excluded");
      if (const auto op = excluded_op_of.find(origin.name); op != excluded_op_of.end()) {
        return Cat("the operator ", op->second, " is excluded");
      }
    }
    const auto kept = options.kept_float.find(node.name());
    return kept == options.kept_float.end() ? "" : kept->second;
  };
  std::vector<std::string> reasons;
  for (const NodePtr& node : graph.nodes()) {
    reasons.push_back(node->op() == nullptr ? "" : reason_for(*node));
  }
  return reasons;
}

}  // namespace octavo
