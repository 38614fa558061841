#include "graph/control_flow.h"

#include <algorithm>

#include "core/check.h"
#include "core/shape.h"

namespace octavo {
namespace {

class ScopeFinder {
 public:
  ScopeFinder(std::span<const FlowNode> nodes, const std::function<std::string(int)>& describe)
      : nodes_(nodes),
        describe_(describe),
        found_{{Scope()}, std::vector(nodes.size(), -1), std::vector(nodes.size(), -1)},
        ends_(nodes.size(), -1),
        open_loops_(nodes.size()) {}

  Scopes Find(std::span<const int> outputs) && {
    for (int id = 0; id < std::ssize(nodes_); ++id) FindOpenLoops(id);
    for (const int id : outputs) {
      OCTAVO_REQUIRE(open_loops_[id].empty(), describe_(id),
                     " lies inside a loop, so it cannot give an output");
      found_.scope_of[id] = 0;
    }
    for (int id = static_cast<int>(nodes_.size()); id-- > 0;) Place(id);
    for (int id = 0; id < std::ssize(nodes_); ++id) {
      found_.scopes[found_.scope_of[id]].nodes.push_back(id);
    }
    return std::move(found_);
  }

 private:
  void FindOpenLoops(int id) {
    const FlowNode& node = nodes_[id];
    std::vector<int>& open = open_loops_[id];
    if (node.control == Control::kLoopBegin) open.push_back(id);
    for (const int source : node.sources) {
      for (const int begin : open_loops_[source]) {
        if (std::ranges::count(open, begin) == 0) open.push_back(begin);
      }
      RequireDepth(id, std::ssize(open));
    }
    if (node.control != Control::kLoopEnd) return;
    const int begin = node.sources.at(0);
    OCTAVO_REQUIRE(nodes_[begin].control == Control::kLoopBegin && ends_[begin] < 0, describe_(id),
                   " has no begin of its own");
    ends_[begin] = id;
    std::erase(open, begin);
  }

  void RequireDepth(int id, int64_t depth) const {
    OCTAVO_REQUIRE(depth <= kMaxNesting, describe_(id), " is past the limit of ", kMaxNesting,
                   " nested branches and loops");
  }

  int Enclosing(int a, int b) const {
    while (a != b) {
      int& deeper = found_.scopes[a].depth >= found_.scopes[b].depth ? a : b;
      deeper = found_.scopes[deeper].parent;
    }
    return a;
  }

  bool RepeatsInVain(int id, int scope) const {
    const int owner = found_.scopes[scope].owner;
    return owner >= 0 && nodes_[owner].control == Control::kLoopEnd &&
           std::ranges::count(open_loops_[id], nodes_[owner].sources[0]) == 0;
  }

  /// Its readers have been placed.
  void Place(int id) {
    const FlowNode& node = nodes_[id];
    int scope = std::max(found_.scope_of[id], 0);
    if (node.control == Control::kLoopBegin && ends_[id] >= 0) scope = found_.scope_of[ends_[id]];
    while (RepeatsInVain(id, scope)) scope = found_.scopes[scope].parent;
    found_.scope_of[id] = scope;
    for (const int begin : open_loops_[id]) {
      if (begin == id) continue;
      const int body = ends_[begin] < id ? -1 : found_.inner_of[ends_[begin]];
      OCTAVO_REQUIRE(body >= 0 && Enclosing(scope, body) == body, describe_(id),
                     " lies inside a loop, but is read outside it");
    }

    const int sides = node.control == Control::kBranch ? 2 : node.control == Control::kLoopEnd;
    const int inner = static_cast<int>(found_.scopes.size());
    if (sides > 0) {
      const int depth = found_.scopes[scope].depth + 1;
      RequireDepth(id, depth);
      found_.inner_of[id] = inner;
      found_.scopes.insert(found_.scopes.end(), sides, {scope, id, depth});
    }
    for (size_t slot = 0; slot < node.sources.size(); ++slot) {
      const bool is_else = sides == 2 && slot > node.sources.size() / 2;
      const int reader = sides == 0 || slot == 0 ? scope : inner + is_else;
      int& source = found_.scope_of[node.sources[slot]];
      source = source < 0 ? reader : Enclosing(source, reader);
    }
  }

  std::span<const FlowNode> nodes_;
  const std::function<std::string(int)>& describe_;
  Scopes found_;
  /// By node: the end of a loop's begin, and the begins that it depends on within their loops.
  std::vector<int> ends_;
  std::vector<std::vector<int>> open_loops_;
};

}  // namespace

bool IsDynamic(const Node& node) {
  return node.op() != nullptr && (node.op()->control != Control::kNone || node.op()->evaluate);
}

bool HasDynamicNodes(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const NodePtr& node) { return IsDynamic(*node); });
}

bool IsTrue(const Tensor& condition) {
  OCTAVO_REQUIRE(condition.size() == 1, "a condition is one value, but has the shape ",
                 condition.shape());
  return condition.As(DType::kBool).values<bool>()[0];
}

std::optional<Shape> EitherShape(const std::optional<Shape>& a, const std::optional<Shape>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Shape either = *a;
  for (int axis = 0; axis < Rank(either); ++axis) {
    if (either[axis] != (*b)[axis]) either[axis] = kUnknownDim;
  }
  return either;
}

Scopes FindScopes(std::span<const FlowNode> nodes, std::span<const int> outputs,
                  const std::function<std::string(int)>& describe) {
  return ScopeFinder(nodes, describe).Find(outputs);
}

Scopes FindScopes(const Graph& graph) {
  std::vector<FlowNode> nodes;
  for (const NodePtr& node : graph.nodes()) {
    FlowNode& flow = nodes.emplace_back(FlowNode{ControlOf(*node)});
    for (const Value& input : node->inputs()) flow.sources.push_back(graph.IdOf(*input.node));
  }
  std::vector<int> outputs;
  for (const GraphOutput& output : graph.outputs())
    outputs.push_back(graph.IdOf(*output.value.node));
  return FindScopes(nodes, outputs, [&](int id) { return Describe(*graph.nodes()[id]); });
}

}  // namespace octavo
