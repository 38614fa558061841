#include "passes/decompose.h"

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "graph/rewrite.h"

namespace octavo {

Graph Decompose(Graph graph, const Registry& registry, bool (*wanted)(const Node&)) {
  const auto is_picked = [&](const NodePtr& node) {
    return node->op() != nullptr && node->op()->decompose && wanted(*node);
  };
  if (std::ranges::none_of(graph.nodes(), is_picked)) return graph;
  constexpr int kDeepest = 16;
  for (int depth = 0;; ++depth) {
    bool changed = false;
    Graph plainer = Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) {
      if (!is_picked(node)) return std::vector<Value>();
      return WithContext(Describe(*node), [&] {
        std::vector<Value> values =
            node->op()->decompose(*node, rewriter.MappedSpec(*node).inputs, registry);
        OCTAVO_REQUIRE(values.empty() || depth < kDeepest, "it decomposes more than ", kDeepest,
                       " levels deep");
        changed |= !values.empty();
        return values;
      });
    });
    if (!changed) return graph;
    graph = std::move(plainer);
  }
}

}  // namespace octavo
