#include <unordered_map>

#include "core/text.h"
#include "graph/passes.h"
#include "graph/rewrite.h"

namespace octavo {
namespace {

/// Who holds each name.
class Names {
 public:
  void Claim(const std::string& name, const Node* holder, int index = 0) {
    repeats_ |= !holders_.try_emplace(name, Holder{holder, index}).second;
  }
  bool has_repeats() const { return repeats_; }
  const Node* HolderOf(const std::string& name) const { return holders_.at(name).node; }

  /// The name itself for its holder. For anyone else, one with a suffix that nobody has.
  std::string Resolve(const std::string& name, const Node* asker, int index = 0) {
    Holder& holder = holders_.at(name);
    if (holder.node == asker && holder.index == index) return name;
    while (true) {
      std::string fresh = Cat(name, '_', ++holder.last_suffix);
      if (holders_.try_emplace(fresh, Holder{asker, index}).second) return fresh;
    }
  }

 private:
  struct Holder {
    const Node* node;
    int index;
    int last_suffix = 0;
  };
  std::unordered_map<std::string, Holder> holders_;
  bool repeats_ = false;
};

bool SameLeaf(const Node& a, const Node& b) {
  if (!a.is_constant() || !b.is_constant()) return a.is_variable() && b.is_variable();
  const Tensor& x = *a.spec().constant;
  const Tensor& y = *b.spec().constant;
  return x.data() == y.data() && x.shape() == y.shape() && x.dtype() == y.dtype();
}

}  // namespace

Graph MakeNamesUnique(const Graph& graph) {
  Names nodes;
  Names values;
  // Users feed variables by name and ask for computed values, so those choose before constants.
  for (const NodePtr& node : graph.nodes()) {
    if (node->is_variable()) values.Claim(node->name(), node.get());
  }
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() == nullptr) continue;
    nodes.Claim(node->name(), node.get());
    for (int i = 0; i < node->num_outputs(); ++i) values.Claim(node->output_name(i), node.get(), i);
  }
  for (const NodePtr& node : graph.nodes()) {
    if (node->is_constant()) values.Claim(node->name(), node.get());
  }
  if (!nodes.has_repeats() && !values.has_repeats()) return graph;

  return Rewrite(graph, [&](const NodePtr& node, const Rewriter& rewriter) -> std::vector<Value> {
    NodeSpec spec = rewriter.MappedSpec(*node);
    if (node->op() == nullptr) {
      const Node& holder = *values.HolderOf(node->name());
      if (SameLeaf(holder, *node)) return {{graph.nodes()[graph.IdOf(holder)]}};
      spec.name = values.Resolve(node->name(), node.get());
      return OutputsOf(MakeNode(std::move(spec)));
    }
    spec.name = nodes.Resolve(node->name(), node.get());
    for (int i = 0; i < node->num_outputs(); ++i) {
      spec.output_names[i] = values.Resolve(node->output_name(i), node.get(), i);
    }
    if (spec.name == node->name() && spec.output_names == node->spec().output_names) return {};
    for (Origin& origin : spec.origins) {
      if (origin.output == node->output_name(0)) origin.output = spec.output_names[0];
    }
    return OutputsOf(MakeNode(std::move(spec)));
  });
}

}  // namespace octavo
