#include "formats/mxnet/export_graph.h"

#include <algorithm>

#include "core/dtype.h"
#include "formats/mxnet/unequal_padding.h"
#include "graph/attributes.h"
#include "graph/infer.h"
#include "graph/operator.h"

namespace octavo {
namespace {

/// The release whose meaning of each operator the file has.
constexpr int64_t kMxnetVersion = 10901;

/// In the spelling that MXNet reads: 0 for an open dimension, and a number for the type.
void Declare(const ValueInfo& info, Attributes& attributes) {
  if (info.shape) {
    Shape shape = *info.shape;
    std::ranges::replace(shape, kUnknownDim, 0);
    attributes["__shape__"] = FormatAttribute(shape);
  }
  if (info.dtype) attributes["__dtype__"] = FormatAttribute(TypeFlag(*info.dtype));
}

void ExportConstant(const Graph& graph, const NodePtr& node, Attributes& attributes,
                    TensorMap& params) {
  Tensor value = *ConstantOf({node});
  if (value.rank() == 0) {
    attributes[kScalarKey] = "1";
    value = value.Reshaped({1});
  }
  Declare(ValueInfo::Of(value), attributes);
  const bool is_auxiliary = std::ranges::any_of(graph.UsesOf({node}), [](const Use& use) {
    return use.node->slots()[use.slot].kind == SlotKind::kAuxiliary;
  });
  params[Cat(is_auxiliary ? "aux:" : "arg:", node->name())] = std::move(value);
}

/// Notes only what differs from a node made afresh.
void AnnotateNames(const Node& node, Attributes& attributes) {
  NodeSpec fresh = node.spec();
  fresh.output_names.clear();
  if (MakeNode(std::move(fresh))->spec().output_names != node.spec().output_names) {
    attributes[kOutputNamesKey] = FormatStringList(node.spec().output_names);
  }
  if (node.origins() == std::vector<Origin>{{node.name(), node.op()->name, node.output_name(0)}}) {
    return;
  }
  std::vector<std::string> texts;
  for (const Origin& origin : node.origins()) {
    texts.insert(texts.end(), {origin.name, origin.op, origin.output});
  }
  attributes[kOriginsKey] = FormatStringList(texts);
}

}  // namespace

ExportedGraph ExportGraph(const Graph& graph) {
  ExportedGraph exported = {{.mxnet_version = kMxnetVersion, .format = kCheckpointFormat}};
  SymbolFile& file = exported.symbol;
  std::vector<int> places;
  const auto entry_of = [&](const Value& value) {
    return FileEntry{places[graph.IdOf(*value.node)], value.index};
  };
  for (const NodePtr& node : graph.nodes()) {
    FileNode written = {.op = "null", .name = node->name(), .attributes = node->attributes()};
    if (node->is_constant()) {
      ExportConstant(graph, node, written.attributes, exported.params);
    } else if (node->is_variable()) {
      Declare(DeclaredInfo(*node), written.attributes);
    } else {
      written.op = node->op()->name;
      for (const Value& input : node->inputs()) written.inputs.push_back(entry_of(input));
      AnnotateNames(*node, written.attributes);
      if (std::optional<FileNode> pad = SpellOutPadding(*node, written)) {
        written.inputs[0] = {static_cast<int>(file.graph.nodes.size())};
        file.graph.nodes.push_back(std::move(*pad));
      }
    }
    places.push_back(static_cast<int>(file.graph.nodes.size()));
    file.graph.nodes.push_back(std::move(written));
  }
  for (const GraphOutput& output : graph.outputs()) {
    file.graph.heads.push_back(entry_of(output.value));
    file.output_names.push_back(output.name);
  }
  for (const NodePtr& input : graph.inputs()) file.inputs.push_back(entry_of({input}).node);
  file.metadata = graph.metadata();
  return exported;
}

}  // namespace octavo
