#pragma once

#include "graph/infer_both_ways.h"
#include "octavo/pass.h"

namespace octavo::pass {

/// What the views of one graph share.
class WalkedGraph {
 public:
  WalkedGraph(Graph walked, const ShapeMap& shapes);
  WalkedGraph(const WalkedGraph&) = delete;
  WalkedGraph& operator=(const WalkedGraph&) = delete;

  const Graph graph;
  const GraphFacts facts;
};

Graph ToGraph(const Symbol& symbol);
Symbol ToSymbol(const Graph& graph);

}  // namespace octavo::pass
