#include "formats/onnx/structure.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/check.h"
#include "graph/algorithms.h"

namespace octavo::onnx_io {
namespace {

constexpr int kGraphInput = -1;
/// How many tensors an error suggests for one cut.
constexpr size_t kMaxCutTensors = 4;

/// For each tensor, the position of the node that writes it.
std::unordered_map<std::string, int> FindSources(const OnnxGraph& graph) {
  std::unordered_map<std::string, int> sources;
  const auto add = [&](const std::string& tensor, int source) {
    OCTAVO_REQUIRE(sources.emplace(tensor, source).second, "the tensor ", Quote(tensor),
                   " has two sources");
  };
  for (const OnnxPort& input : graph.inputs) add(input.name, kGraphInput);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const std::string& output : graph.nodes[index].outputs) {
      if (!output.empty()) add(output, index);
    }
  }
  return sources;
}

/// What is known of a tensor while looking for operators that are not supported.
struct Reach {
  bool constant = false;
  /// The nearest tensors at or above it that can be computed.
  std::set<std::string> cut;
  bool blocked = false;
};

std::string QuoteAll(const std::set<std::string>& names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(Quote(name));
  return Join(quoted, " and ");
}

/// Those in the node's subgraphs, at any depth.
void FindUnsupportedInside(const OnnxNode& node,
                           const std::function<bool(const OnnxNode&)>& is_supported,
                           std::vector<const OnnxNode*>& found) {
  for (const OnnxGraph* graph : Subgraphs(node)) {
    for (const OnnxNode& inner : graph->nodes) {
      if (!is_supported(inner)) found.push_back(&inner);
      FindUnsupportedInside(inner, is_supported, found);
    }
  }
}

}  // namespace

const std::string& NameOf(const OnnxNode& node) {
  if (!node.name.empty()) return node.name;
  const auto named = std::ranges::find_if_not(node.outputs, &std::string::empty);
  return named == node.outputs.end() ? node.op : *named;
}

std::string Describe(const OnnxNode& node) {
  return Cat("node ", Quote(NameOf(node)), " (", Printable(node.op), ")");
}

std::vector<const OnnxGraph*> Subgraphs(const OnnxNode& node) {
  std::vector<const OnnxGraph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    const auto* graph = std::get_if<std::shared_ptr<const OnnxGraph>>(&attribute);
    if (graph != nullptr) graphs.push_back(graph->get());
  }
  return graphs;
}

std::vector<std::string> TensorsRead(const OnnxNode& node) {
  std::vector<std::string> tensors = node.inputs;
  std::erase(tensors, "");
  // Reading and inlining have bounded the nesting.
  for (const OnnxGraph* graph : Subgraphs(node)) {
    std::unordered_set<std::string> local;
    for (const OnnxPort& input : graph->inputs) local.insert(input.name);
    for (const OnnxNode& inner : graph->nodes)
      local.insert(inner.outputs.begin(), inner.outputs.end());
    const auto capture = [&](const std::string& name) {
      if (local.insert(name).second) tensors.push_back(name);
    };
    for (const OnnxNode& inner : graph->nodes) std::ranges::for_each(TensorsRead(inner), capture);
    for (const OnnxPort& output : graph->outputs) capture(output.name);
  }
  return tensors;
}

void CutAt(OnnxGraph& graph, const std::vector<std::string>& names) {
  std::map<std::string, std::string> tensor_by_name;
  for (const OnnxPort& input : graph.inputs) tensor_by_name[input.name] = input.name;
  for (const OnnxNode& node : graph.nodes) {
    if (!node.outputs.empty()) tensor_by_name.emplace(node.name, node.outputs.front());
    for (const std::string& output : node.outputs) tensor_by_name[output] = output;
  }
  tensor_by_name.erase("");

  std::vector<OnnxPort> outputs;
  for (const std::string& name : names) {
    if (!tensor_by_name.contains(name)) {
      std::vector<std::string> candidates;
      for (const auto& entry : tensor_by_name) candidates.push_back(entry.first);
      Fail("no tensor or node is named ", Quote(name), Suggestion(name, candidates));
    }
    const std::string& tensor = tensor_by_name[name];
    const auto declared = std::ranges::find(graph.outputs, tensor, &OnnxPort::name);
    outputs.push_back(declared == graph.outputs.end() ? OnnxPort{.name = tensor} : *declared);
  }
  graph.outputs = std::move(outputs);
}

std::vector<const OnnxNode*> NeededNodes(const OnnxGraph& graph) {
  const std::unordered_map<std::string, int> sources = FindSources(graph);
  std::vector<bool> needed(graph.nodes.size());
  std::vector<int> pending;
  const auto need = [&](const std::string& tensor, const OnnxNode* reader) {
    const auto found = sources.find(tensor);
    OCTAVO_REQUIRE(found != sources.end(), "nothing gives the tensor ", Quote(tensor), ", which ",
                   reader == nullptr ? "is an output" : Describe(*reader) + " reads");
    const int source = found->second;
    if (source != kGraphInput && !needed[source]) {
      needed[source] = true;
      pending.push_back(source);
    }
    return source;
  };

  for (const OnnxPort& output : graph.outputs) need(output.name, nullptr);
  std::vector<Edge> edges;
  while (!pending.empty()) {
    const int index = pending.back();
    pending.pop_back();
    for (const std::string& tensor : TensorsRead(graph.nodes[index])) {
      const int source = need(tensor, &graph.nodes[index]);
      if (source != kGraphInput) edges.emplace_back(source, index);
    }
  }

  std::vector<const OnnxNode*> nodes;
  const auto name_of = [&](int index) { return NameOf(graph.nodes[index]); };
  for (const int index : TopologicalOrder(static_cast<int>(graph.nodes.size()), edges, name_of)) {
    if (needed[index]) nodes.push_back(&graph.nodes[index]);
  }
  return nodes;
}

void RequireSupport(const std::vector<const OnnxNode*>& nodes,
                    const std::function<bool(const OnnxNode&)>& is_supported,
                    bool in_subgraphs_too) {
  std::vector<const OnnxNode*> inside;
  for (const OnnxNode* node : nodes) FindUnsupportedInside(*node, is_supported, inside);
  if ((inside.empty() || !in_subgraphs_too) &&
      std::ranges::all_of(nodes, [&](const OnnxNode* node) { return is_supported(*node); }))
    return;

  std::unordered_map<std::string, Reach> reaches;
  std::set<std::string> listed;
  std::vector<std::string> entries;
  for (const OnnxNode* node : nodes) {
    Reach reach{.constant = true, .blocked = !is_supported(*node)};
    for (const std::string& tensor : TensorsRead(*node)) {
      const Reach& above = reaches.try_emplace(tensor, Reach{.cut = {tensor}}).first->second;
      reach.constant &= above.constant;
      reach.blocked |= above.blocked;
      for (const std::string& name : above.cut) {
        if (!above.constant && reach.cut.size() < kMaxCutTensors) reach.cut.insert(name);
      }
    }
    if (!is_supported(*node) && listed.insert(node->op).second) {
      entries.push_back(Cat(Printable(node->op), " (node ", Quote(NameOf(*node)),
                            reach.cut.empty() ? "" : ", cut at " + QuoteAll(reach.cut), ")"));
    }
    for (const std::string& output : node->outputs) {
      if (!reach.blocked) reach.cut = {output};
      reaches[output] = reach;
    }
  }
  for (const OnnxNode* node : inside) {
    if (!listed.insert(node->op).second) continue;
    entries.push_back(
        Cat(Printable(node->op), " (node ", Quote(NameOf(*node)), ", in a subgraph)"));
  }
  Fail(entries.size() == 1 ? "unsupported operator: " : "unsupported operators: ",
       Join(entries, "; "), ". To cut the model, give --output-name, or `outputs` when loading");
}

}  // namespace octavo::onnx_io
