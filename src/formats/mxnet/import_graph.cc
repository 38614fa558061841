#include "formats/mxnet/import_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/check.h"
#include "core/limits.h"
#include "formats/mxnet/control_flow.h"
#include "formats/mxnet/formulas/file_call.h"
#include "formats/mxnet/lower_int8.h"
#include "formats/mxnet/unequal_padding.h"
#include "formats/mxnet/upgrade.h"
#include "graph/algorithms.h"

namespace octavo {
namespace {

/// Gives its inputs one type, which they have anyway when all is float32.
constexpr std::string_view kMultiCast = "amp_multicast";
/// One short node can have thousands of outputs.
constexpr int64_t kMaxValues = 2 * kMaxNodes;

std::string Describe(const FileNode& node) {
  return Cat("node ", Quote(node.name), " (", Printable(node.op), ")");
}

std::vector<std::string> TakeList(Attributes& attributes, const char* key) {
  const auto entry = attributes.extract(key);
  return entry ? WithContext(key, [&] { return ParseStringList(entry.mapped()); })
               : std::vector<std::string>();
}

/// The nodes that the roots depend on, each after its inputs.
std::vector<int> NeededNodes(const FileGraph& graph, const std::vector<FileEntry>& roots) {
  std::vector<bool> needed(graph.nodes.size());
  std::vector<Edge> edges;
  std::vector<FileEntry> pending = roots;
  while (!pending.empty()) {
    const int id = pending.back().node;
    pending.pop_back();
    if (needed[id]) continue;
    needed[id] = true;
    for (const FileEntry& input : graph.nodes[id].inputs) {
      edges.emplace_back(input.node, id);
      pending.push_back(input);
    }
  }
  std::vector<int> order = TopologicalOrder(static_cast<int>(graph.nodes.size()), edges,
                                            [&](int id) { return graph.nodes[id].name; });
  std::erase_if(order, [&](int id) { return !needed[id]; });
  return order;
}

/// Whether `name` is the node's, or that of one of its values or of a node inside it.
bool Holds(const FileNode& node, const std::string& name) {
  if (name == node.name) return true;
  const std::string stem = node.name + "_output";
  if (!node.is_variable() && name.starts_with(stem) &&
      name.find_first_not_of("0123456789", stem.size()) == std::string::npos) {
    return true;
  }
  if (const auto list = node.attributes.find(kOutputNamesKey); list != node.attributes.end()) {
    if (std::ranges::count(ParseStringList(list->second), name) > 0) return true;
  }
  return std::ranges::any_of(node.subgraphs, [&](const FileGraph& subgraph) {
    return std::ranges::any_of(subgraph.nodes, [&](const FileNode& inner) {
      return !inner.is_variable() && Holds(inner, name);
    });
  });
}

class Importer {
 public:
  Importer(const FileGraph& graph, const Registry& registry, const TensorMap* constants)
      : graph_(graph), registry_(registry), constants_(constants), values_(graph.nodes.size()) {}

  bool Supports(const FileNode& node) const {
    return node.is_variable() || registry_.Find(node.op) != nullptr || NeedsLowering(node.op) ||
           node.op == kMultiCast || IsMxnetControlFlow(node.op) ||
           mxnet_io::AllFileFormulas().contains(node.op);
  }

  void Import(const std::vector<FileEntry>& roots) {
    const std::vector<int> order = NeededNodes(graph_, roots);
    RequireSupported(order);
    int64_t count = 0;
    for (const int id : order) {
      if (values_[id].empty()) values_[id] = MakeValues(graph_.nodes[id]);
      count += std::ssize(values_[id]);
      OCTAVO_REQUIRE(count <= kMaxValues, "the graph is past the limit of ", kMaxValues, " values");
    }
  }

  Value ValueOf(FileEntry entry) const {
    const std::vector<Value>& outputs = values_[entry.node];
    OCTAVO_REQUIRE(entry.output < std::ssize(outputs), "output ", entry.output, " of ",
                   Describe(graph_.nodes[entry.node]), " is asked for, but it has only ",
                   outputs.size());
    return outputs[entry.output];
  }

 private:
  void RequireSupported(const std::vector<int>& order) const {
    std::map<std::string, std::string> first_uses;
    for (const int id : order) {
      const FileNode& node = graph_.nodes[id];
      if (Supports(node) || first_uses.contains(node.op)) continue;
      std::string& text = first_uses[node.op] = Cat(Quote(node.op), " (node ", Quote(node.name));
      const auto computed = std::ranges::find_if(
          node.inputs, [&](FileEntry input) { return !graph_.nodes[input.node].is_variable(); });
      if (computed != node.inputs.end()) {
        text += Cat(", cut at ", Quote(graph_.nodes[computed->node].name));
      }
      text += ')';
    }
    std::vector<std::string> texts;
    for (auto& [op, text] : first_uses) texts.push_back(std::move(text));
    OCTAVO_REQUIRE(texts.empty(), "unsupported operators: ", Join(texts),
                   "; to drop them, name the outputs to cut at (--output-name)");
  }

  Value MakeLeaf(const FileNode& node) const {
    OCTAVO_REQUIRE(node.inputs.empty(), "the variable ", Quote(node.name), " cannot have inputs");
    for (const char* prefix : {"arg:", "aux:"}) {
      if (constants_ == nullptr || !constants_->contains(prefix + node.name)) continue;
      const Tensor& value = constants_->at(prefix + node.name);
      return MakeConstant(node.name,
                          node.attributes.contains(kScalarKey) ? value.Reshaped({}) : value);
    }
    return MakeVariable(node.name, node.attributes);
  }

  std::vector<Value> MakeLowered(const FileNode& node) const {
    std::vector<Value> inputs;
    for (const FileEntry& input : node.inputs) {
      const bool is_range = input.output > 0 && WritesFileRange(graph_.nodes[input.node].op);
      inputs.push_back(is_range ? Value() : ValueOf(input));
    }
    Value inner_output;
    if (node.subgraphs.size() == 1 && node.subgraphs[0].heads.size() == 1) {
      Importer inner(node.subgraphs[0], registry_, nullptr);
      inner.Import(node.subgraphs[0].heads);
      inner_output = inner.ValueOf(node.subgraphs[0].heads[0]);
    }
    return Lower(node, inputs, inner_output, registry_);
  }

  /// The limit on the nesting of JSON bounds this recursion, and a count of nodes its work: the
  /// condition of a while loop is read twice.
  std::vector<Value> ReadSubgraph(const FileGraph& subgraph,
                                  const std::vector<Value>& arguments) const {
    *subgraph_nodes_ += std::ssize(subgraph.nodes);
    OCTAVO_REQUIRE(*subgraph_nodes_ <= kMaxNodes, "the subgraphs are past the limit of ", kMaxNodes,
                   " nodes");
    const auto variables = std::ranges::count_if(subgraph.nodes, &FileNode::is_variable);
    OCTAVO_REQUIRE(variables == std::ssize(arguments), "a subgraph takes ", variables,
                   " inputs, but is given ", arguments.size());
    Importer inner(subgraph, registry_, nullptr);
    inner.subgraph_nodes_ = subgraph_nodes_;
    inner.known_ = known_;
    auto argument = arguments.begin();
    for (size_t id = 0; id < subgraph.nodes.size(); ++id) {
      if (subgraph.nodes[id].is_variable()) inner.values_[id] = {*argument++};
    }
    inner.Import(subgraph.heads);
    std::vector<Value> outputs;
    for (const FileEntry& head : subgraph.heads) outputs.push_back(inner.ValueOf(head));
    return outputs;
  }

  NodeSpec SpecOf(const FileNode& node) const {
    NodeSpec spec = {
        .op = registry_.Find(node.op), .name = node.name, .attributes = node.attributes};
    for (const FileEntry& input : node.inputs) spec.inputs.push_back(ValueOf(input));
    spec.output_names = TakeList(spec.attributes, kOutputNamesKey);
    const std::vector<std::string> origins = TakeList(spec.attributes, kOriginsKey);
    OCTAVO_REQUIRE(origins.size() % 3 == 0, kOriginsKey, " needs three strings for each origin");
    for (size_t i = 0; i < origins.size(); i += 3) {
      spec.origins.push_back({origins[i], origins[i + 1], origins[i + 2]});
    }
    if (spec.op != nullptr && spec.op->variadic_inputs &&
        std::ranges::count(spec.op->parameters.fields, "num_args", &ParameterInfo::name) > 0) {
      spec.attributes.try_emplace("num_args", Cat(node.inputs.size()));
    }
    return spec;
  }

  std::vector<Value> MakeValues(const FileNode& node) const {
    if (node.is_variable()) return {MakeLeaf(node)};
    NodeSpec spec;
    try {
      if (NeedsLowering(node.op)) return MakeLowered(node);
      spec = SpecOf(node);
      if (IsMxnetControlFlow(node.op)) {
        return LowerControlFlow(node, spec.inputs, std::bind_front(&Importer::ReadSubgraph, this),
                                registry_);
      }
      if (spec.op == nullptr && node.op != kMultiCast) {
        mxnet_io::FileCall call(node, spec.inputs, registry_, *known_);
        return call.Finish(mxnet_io::AllFileFormulas().at(node.op)(call));
      }
    } catch (const Error&) {
      RethrowWithContext(Describe(node));
    }
    return node.op == kMultiCast ? spec.inputs : OutputsOf(MakeNode(std::move(spec)));
  }

  const FileGraph& graph_;
  const Registry& registry_;
  const TensorMap* constants_;
  std::vector<std::vector<Value>> values_;
  /// Shared with the importers of subgraphs.
  std::shared_ptr<int64_t> subgraph_nodes_ = std::make_shared<int64_t>();
  std::shared_ptr<mxnet_io::KnownValues> known_ = std::make_shared<mxnet_io::KnownValues>();
};

/// The first node that holds each name. Empty if one has none: it may be a name that only the whole
/// graph gives, such as an origin's.
std::vector<FileEntry> FindRoots(const FileGraph& graph, const std::vector<std::string>& names,
                                 const Importer& importer) {
  std::vector<FileEntry> roots;
  for (const std::string& name : names) {
    const auto holder =
        std::ranges::find_if(graph.nodes, [&](const FileNode& node) { return Holds(node, name); });
    if (holder != graph.nodes.end()) {
      roots.push_back({static_cast<int>(holder - graph.nodes.begin())});
      continue;
    }
    std::vector<std::string> known;
    for (const FileNode& node : graph.nodes) known.push_back(node.name);
    OCTAVO_REQUIRE(std::ranges::all_of(
                       graph.nodes, [&](const FileNode& node) { return importer.Supports(node); }),
                   "the model has no value or node ", Quote(name), Suggestion(name, known));
    return {};
  }
  return roots;
}

}  // namespace

Graph ImportGraph(SymbolFile file, const Registry& registry, const ImportOptions& options) {
  if (!file.format) UpgradeMxnetFile(file, registry);
  RestorePadding(file.graph);
  Importer importer(file.graph, registry, options.constants);
  std::vector<FileEntry> heads = FindRoots(file.graph, options.wanted, importer);
  const bool is_whole = heads.empty();
  if (is_whole) heads = file.graph.heads;
  std::vector<FileEntry> roots = heads;
  for (const int input : file.inputs) roots.push_back({input});
  importer.Import(roots);

  std::vector<GraphOutput> outputs;
  for (const FileEntry& head : heads) {
    const Value value = importer.ValueOf(head);
    const bool is_named = is_whole && !file.output_names.empty();
    outputs.push_back({is_named ? file.output_names[outputs.size()] : NameOf(value), value});
  }
  std::vector<NodePtr> inputs;
  std::set<int> listed;
  for (const int id : file.inputs) {
    const NodePtr input = importer.ValueOf({id}).node;
    OCTAVO_REQUIRE(input->is_variable() && listed.insert(id).second, "the input ",
                   Quote(input->name()), " is listed twice or is a parameter");
    inputs.push_back(input);
  }
  return Graph(std::move(outputs), std::move(inputs), std::move(file.metadata));
}

}  // namespace octavo
