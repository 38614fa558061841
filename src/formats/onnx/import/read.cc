#include <algorithm>
#include <unordered_set>

#include "core/check.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/lower_dynamic.h"
#include "formats/onnx/import/lower_qdq.h"
#include "formats/onnx/import/recurrent_codes.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/structure.h"
#include "formats/onnx/symbols.h"
#include "formats/onnx/token_layers.h"
#include "graph/passes.h"

namespace octavo::onnx_io {
namespace {

constexpr int64_t kOldestOpset = 7;

/// A file states the oldest opset that its operators allow, and these meant the same from the
/// first.
bool IsAsInOpset1(const OnnxNode* node) {
  static const std::unordered_set<std::string> kUnchanged = {
      "Constant",      "Conv",     "ConvTranspose", "Flatten",    "Gather",  "GlobalAveragePool",
      "GlobalMaxPool", "Identity", "LRN",           "LogSoftmax", "MatMul",  "MaxPool",
      "Not",           "Shape",    "Size",          "Slice",      "Softmax", "Softplus",
      "Softsign",      "Squeeze",  "Transpose",     "Unsqueeze"};
  return kUnchanged.contains(node->op);
}

void RequireKnownOpset(int64_t opset, const std::vector<const OnnxNode*>& nodes) {
  OCTAVO_REQUIRE(opset > 0, "the model names no ONNX opset; it may be damaged or cut short");
  OCTAVO_REQUIRE(opset >= kOldestOpset || std::ranges::all_of(nodes, IsAsInOpset1), "opset ", opset,
                 " is older than ", kOldestOpset,
                 "; upgrade the model with onnx.version_converter");
}

void DropUnusedInputs(OnnxGraph& graph, const std::vector<const OnnxNode*>& nodes) {
  std::unordered_set<std::string> used;
  for (const OnnxPort& output : graph.outputs) used.insert(output.name);
  for (const OnnxNode* node : nodes) {
    for (std::string& tensor : TensorsRead(*node)) used.insert(std::move(tensor));
  }
  std::erase_if(graph.inputs, [&](const OnnxPort& input) { return !used.contains(input.name); });
}

Graph Import(const OnnxModel& model, const std::vector<const OnnxNode*>& nodes,
             const Registry& registry, bool fixes_ranks) {
  Importer importer(registry, model, fixes_ranks);
  Metadata metadata = model.metadata;
  std::vector<NodePtr> inputs;
  for (const OnnxPort& port : model.graph.inputs) {
    inputs.push_back(importer.AddInput(port).node);
    StoreSymbols(port, metadata);
  }
  for (const OnnxNode* node : nodes) importer.AddNode(*node);
  std::vector<GraphOutput> outputs;
  for (const OnnxPort& port : model.graph.outputs) {
    outputs.push_back({port.name, importer.Find(port.name)});
    OCTAVO_REQUIRE(!importer.IsSequence(outputs.back().value), "the output ", Quote(port.name),
                   " is a sequence, and a model gives only tensors");
    StoreSymbols(port, metadata);
  }
  return MakeNamesUnique(Graph(std::move(outputs), std::move(inputs), std::move(metadata)));
}

bool HasSqueezeWithoutAxes(const OnnxGraph& graph) {
  return std::ranges::any_of(graph.nodes, [](const OnnxNode& node) {
    if (node.op == "Squeeze")
      return !node.attributes.contains("axes") && TensorsRead(node).size() == 1;
    return std::ranges::any_of(
        Subgraphs(node), [](const OnnxGraph* inner) { return HasSqueezeWithoutAxes(*inner); });
  });
}

/// A Squeeze without axes leaves the rank open along with the batch, and most nodes need one.
Graph ImportWithRanks(const OnnxModel& model, const std::vector<const OnnxNode*>& nodes,
                      const Registry& registry) {
  try {
    return Import(model, nodes, registry, /*fixes_ranks=*/false);
  } catch (const Error&) {
    if (!HasSqueezeWithoutAxes(model.graph)) throw;
  }
  return Import(model, nodes, registry, /*fixes_ranks=*/true);
}

Graph Read(OnnxModel model, const std::vector<std::string>& outputs, const Registry& registry) {
  InlineFunctions(model);
  NoteRecurrentCodes(model.graph);
  if (!outputs.empty()) CutAt(model.graph, outputs);
  OCTAVO_REQUIRE(!model.graph.outputs.empty(), "the graph has no outputs");
  const std::vector<const OnnxNode*> nodes = NeededNodes(model.graph);
  const auto has_rule = [](const OnnxNode& node) { return AllImportRules().contains(node.op); };
  RequireSupport(nodes, has_rule);
  RequireKnownOpset(model.opset, nodes);
  if (!outputs.empty()) DropUnusedInputs(model.graph, nodes);
  try {
    const Graph graph = RestoreTokenLayers(ImportWithRanks(model, nodes, registry), registry);
    return LowerDynamicLayers(LowerQdq(graph, registry), registry);
  } catch (const Error&) {
    // Only now, since a branch that is never taken may hold anything.
    RequireSupport(nodes, has_rule, /*in_subgraphs_too=*/true);
    throw;
  }
}

}  // namespace
}  // namespace octavo::onnx_io

namespace octavo {

Graph ReadOnnx(std::string_view bytes, const std::optional<std::string>& folder,
               const std::vector<std::string>& outputs, const Registry& registry) {
  return onnx_io::Read(onnx_io::ParseOnnx(bytes, folder), outputs, registry);
}

}  // namespace octavo
