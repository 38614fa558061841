#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "api/builtin_operators.h"
#include "api/walked_graph.h"
#include "core/check.h"
#include "core/shape.h"
#include "graph/passes.h"
#include "graph/rewrite.h"

namespace octavo::pass {
namespace {

Value ValueOf(const View& view) { return view.symbol().values()[0]; }

struct Found {
  Match match;
  /// Those that patterns with an operator matched.
  std::vector<NodePtr> nodes;
};

/// A pattern that is still to be matched against a value.
using Goal = std::pair<const Pattern*, View>;

/// Takes one goal at a time, so that a later one can make it try the other order of an earlier.
std::optional<Found> Meet(std::vector<Goal> goals, Found found) {
  if (goals.empty()) return found;
  const auto [pattern, view] = std::move(goals.back());
  goals.pop_back();
  const NodePtr node = ValueOf(view).node;
  const std::vector<View> inputs = view.inputs();
  if ((!pattern->op.empty() && node->op() != &Operators().Get(pattern->op)) ||
      inputs.size() < pattern->inputs.size() || (pattern->where && !pattern->where(view))) {
    return std::nullopt;
  }
  if (!pattern->label.empty() &&
      found.match.labelled.emplace(pattern->label, view).first->second != view) {
    return std::nullopt;
  }
  if (!pattern->op.empty() && std::ranges::count(found.nodes, node) == 0)
    found.nodes.push_back(node);
  const size_t count = pattern->inputs.size();
  for (size_t swap = 0; swap < (pattern->commutes && count == 2 ? 2U : 1U); ++swap) {
    std::vector<Goal> more = goals;
    for (size_t i = count; i-- > 0;) more.emplace_back(&pattern->inputs[i], inputs[i ^ swap]);
    if (std::optional<Found> whole = Meet(std::move(more), found)) return whole;
  }
  return std::nullopt;
}

bool IsClosed(const Graph& graph, const Found& found) {
  const auto is_inside = [&](const Use& use) {
    return std::ranges::count(found.nodes, use.node) > 0;
  };
  for (const NodePtr& node : found.nodes) {
    if (node == ValueOf(found.match.root).node) continue;
    for (const Value& value : OutputsOf(node)) {
      if (graph.IsOutput(value) || !std::ranges::all_of(graph.UsesOf(value), is_inside))
        return false;
    }
  }
  return true;
}

void CheckPattern(const Pattern& pattern) {
  if (!pattern.op.empty()) Operators().Get(pattern.op);
  for (const Pattern& input : pattern.inputs) CheckPattern(input);
}

std::optional<Found> MatchAt(const std::shared_ptr<const WalkedGraph>& walked, const NodePtr& node,
                             const Pattern& pattern) {
  const Graph& graph = walked->graph;
  const View root(walked, {node});
  std::optional<Found> found = Meet({{&pattern, root}}, {{root}});
  if (!found || !IsClosed(graph, *found)) return std::nullopt;
  if (found->nodes.empty() || found->nodes[0] != node) found->nodes.push_back(node);
  std::ranges::sort(found->nodes, {}, [&](const NodePtr& each) { return graph.IdOf(*each); });
  return found;
}

std::vector<Match> FindInGraph(const Graph& graph, const Pattern& pattern, const ShapeMap& shapes) {
  CheckPattern(pattern);
  const auto walked = std::make_shared<const WalkedGraph>(graph, shapes);
  std::vector<Match> matches;
  for (const NodePtr& node : graph.nodes()) {
    if (std::optional<Found> found = MatchAt(walked, node, pattern))
      matches.push_back(found->match);
  }
  return matches;
}

/// Moves what a user built on the old graph's values onto what those have become.
class Grafter {
 public:
  explicit Grafter(const Graph& graph)
      : graph_(graph), old_nodes_(graph.nodes().begin(), graph.nodes().end()) {}

  std::vector<Value> Graft(const Found& found, const Symbol& built,
                           const Rewriter& rewriter) const {
    const NodePtr& root = found.nodes.back();
    OCTAVO_REQUIRE(std::ssize(built.values()) == root->num_outputs(), "its replacement has ",
                   built.size(), " outputs, and it has ", root->num_outputs());
    std::unordered_map<NodePtr, NodePtr> made;
    const auto map = [&](const Value& value) {
      if (!old_nodes_.contains(value.node)) return Value{made.at(value.node), value.index};
      if (value.node == root) return Value{MakeNode(rewriter.MappedSpec(*root)), value.index};
      // A variable or a constant stays what it is, wherever the graph's order has it.
      if (value.node->op() == nullptr && graph_.IdOf(*value.node) > graph_.IdOf(*root))
        return value;
      OCTAVO_REQUIRE(graph_.IdOf(*value.node) < graph_.IdOf(*root), "its replacement reads ",
                     Quote(NameOf(value)), ", which comes after it");
      return rewriter.Map(value);
    };
    for (const NodePtr& node : NewNodes(built)) {
      NodeSpec spec = node->spec();
      for (Value& input : spec.inputs) input = map(input);
      if (spec.op != nullptr) Inherit(found, built, node, spec);
      made[node] = spec.op == nullptr ? node : MakeNode(spec);
    }
    std::vector<Value> values;
    for (const Value& value : built.values()) values.push_back(map(value));
    return values;
  }

 private:
  /// Each after its inputs.
  std::vector<NodePtr> NewNodes(const Symbol& built) const {
    std::vector<NodePtr> order;
    std::unordered_set<NodePtr> seen;
    std::vector<std::pair<NodePtr, bool>> stack;
    for (const Value& value : built.values()) stack.emplace_back(value.node, false);
    while (!stack.empty()) {
      const auto [node, has_inputs] = std::move(stack.back());
      stack.pop_back();
      if (has_inputs) order.push_back(node);
      if (has_inputs || old_nodes_.contains(node) || !seen.insert(node).second) continue;
      stack.emplace_back(node, true);
      for (const Value& input : node->inputs()) stack.emplace_back(input.node, false);
    }
    return order;
  }

  /// Of the matched values, only the root's still exists, so only its origin keeps an output.
  static void Inherit(const Found& found, const Symbol& built, const NodePtr& node,
                      NodeSpec& spec) {
    const NodePtr& root = found.nodes.back();
    std::vector<Origin> origins;
    for (const NodePtr& matched : found.nodes) {
      for (const Origin& origin : matched->origins()) origins.push_back({origin.name, origin.op});
    }
    for (int i = 0; i < root->num_outputs(); ++i) {
      const Value& value = built.values()[i];
      if (value.node != node) continue;
      spec.output_names[value.index] = root->output_name(i);
      if (value.index == 0) spec.origins.back().output = root->output_name(i);
    }
    spec.origins.insert(spec.origins.begin(), origins.begin(), origins.end());
  }

  const Graph& graph_;
  std::unordered_set<NodePtr> old_nodes_;
};

void CheckReplaced(const WalkedGraph& before, const Graph& after, const ShapeMap& shapes,
                   const std::vector<std::pair<Value, Value>>& replaced) {
  const GraphFacts facts = InferBothWays(after, WithShapes(shapes));
  const std::unordered_set<NodePtr> kept(after.nodes().begin(), after.nodes().end());
  for (const auto& [old_value, new_value] : replaced) {
    if (!kept.contains(new_value.node)) continue;
    const ValueInfo& was = before.facts[old_value];
    const ValueInfo& is = facts[new_value];
    const std::string whose = "the replacement of " + Describe(*old_value.node);
    OCTAVO_REQUIRE(was.dtype == is.dtype, whose, " is ", *is.dtype, ", not ", *was.dtype);
    OCTAVO_REQUIRE(!was.shape || !is.shape || Unify(*was.shape, *is.shape), whose,
                   " has the shape ", *is.shape, ", not ", *was.shape);
  }
}

Graph RewriteGraph(const Graph& graph, const Pattern& pattern, const Replacement& replace,
                   const ShapeMap& shapes, bool may_gain_inputs) {
  CheckPattern(pattern);
  const auto walked = std::make_shared<const WalkedGraph>(graph, shapes);
  const Grafter grafter(graph);
  std::vector<std::pair<Value, Value>> replaced;
  const Graph after = octavo::Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) {
    const std::optional<Found> found = MatchAt(walked, node, pattern);
    const Symbol built = found ? replace(found->match) : Symbol();
    if (built.size() == 0) return std::vector<Value>();
    std::vector<Value> values =
        WithContext(Describe(*node), [&] { return grafter.Graft(*found, built, rewriter); });
    for (int i = 0; i < node->num_outputs(); ++i) replaced.emplace_back(Value{node, i}, values[i]);
    return values;
  });
  WithContext("after the rewrite", [&] { CheckReplaced(*walked, after, shapes, replaced); });
  if (!may_gain_inputs) return Verified("rewrite", graph, after);
  const Graph unique = MakeNamesUnique(after);
  Infer(unique);
  return unique;
}

}  // namespace

const View& Match::operator[](const std::string& label) const {
  const auto found = labelled.find(label);
  OCTAVO_REQUIRE(found != labelled.end(), "the pattern has no label ", Quote(label));
  return found->second;
}

std::vector<Match> Find(const Model& model, const Pattern& pattern, const ShapeMap& input_shapes) {
  return FindInGraph(model.graph(), pattern, input_shapes);
}

std::vector<Match> Find(const Symbol& symbol, const Pattern& pattern,
                        const ShapeMap& input_shapes) {
  return FindInGraph(ToGraph(symbol), pattern, input_shapes);
}

Symbol Constant(const std::string& name, const Tensor& value) {
  OCTAVO_REQUIRE(!name.empty(), "a constant needs a name");
  return Symbol({MakeConstant(name, value)});
}

Model Rewrite(const Model& model, const Pattern& pattern, const Replacement& replace,
              const ShapeMap& input_shapes) {
  return Model(std::make_shared<Graph>(
      RewriteGraph(model.graph(), pattern, replace, input_shapes, /*may_gain_inputs=*/false)));
}

Symbol Rewrite(const Symbol& symbol, const Pattern& pattern, const Replacement& replace,
               const ShapeMap& input_shapes) {
  return ToSymbol(
      RewriteGraph(ToGraph(symbol), pattern, replace, input_shapes, /*may_gain_inputs=*/true));
}

}  // namespace octavo::pass
