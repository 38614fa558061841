#include "graph/algorithms.h"

// Boost.Graph copies its empty edge property without initializing it.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/graphviz.hpp>
#include <sstream>

#include "core/check.h"

namespace octavo {
namespace {

using Directed = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS,
                                       boost::no_property, const DotEdge*>;
using Undirected = boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS>;

struct FinishOrder : boost::default_dfs_visitor {
  std::vector<int>* order;
  const std::function<std::string(int)>* name_of;

  void back_edge(Directed::edge_descriptor edge, const Directed& graph) const {
    Fail("the graph has a cycle through node ",
         Quote((*name_of)(static_cast<int>(boost::target(edge, graph)))));
  }
  void finish_vertex(size_t vertex, const Directed& /*graph*/) const {
    order->push_back(static_cast<int>(vertex));
  }
};

std::string DotText(std::string_view text) {
  std::string escaped;
  for (const char letter : Printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
    if (letter == '&') escaped += "amp;";
  }
  return escaped;
}

}  // namespace

std::vector<int> TopologicalOrder(int count, std::span<const Edge> edges,
                                  const std::function<std::string(int)>& name_of) {
  // Searching against the edges leaves an order that is already right as it is.
  Directed needs(count);
  for (const auto& [from, to] : edges) boost::add_edge(to, from, needs);
  std::vector<int> order;
  boost::depth_first_search(needs, boost::visitor(FinishOrder{{}, &order, &name_of}));
  return order;
}

std::vector<int> ConnectedComponents(int count, std::span<const Edge> edges) {
  std::vector<int> components(count);
  boost::connected_components(Undirected(edges.begin(), edges.end(), count), components.data());
  return components;
}

std::string Graphviz(std::span<const DotVertex> vertices, std::span<const DotEdge> edges) {
  Directed graph(vertices.size());
  for (const DotEdge& edge : edges)
    boost::add_edge(edge.ends.first, edge.ends.second, &edge, graph);
  std::ostringstream text;
  text.imbue(std::locale::classic());
  boost::write_graphviz(
      text, graph,
      [&](std::ostream& out, size_t index) {
        std::vector<std::string> lines;
        for (const std::string& line : vertices[index].lines) lines.push_back(DotText(line));
        out << " [label=\"" << Join(lines, "\\n") << "\", fillcolor=\"" << vertices[index].colour
            << "\"]";
      },
      [&](std::ostream& out, Directed::edge_descriptor edge) {
        out << "[label=\"" << DotText(graph[edge]->label) << "\"]";
      },
      [](std::ostream& out) { out << "node [shape=box, style=filled];\n"; });
  return text.str();
}

}  // namespace octavo
