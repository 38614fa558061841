#include <algorithm>

#include "core/check.h"
#include "core/shape.h"
#include "formats/onnx/export/exporter.h"
#include "formats/onnx/export/qdq_form.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/structure.h"
#include "formats/onnx/symbols.h"
#include "formats/onnx/token_layers.h"
#include "graph/passes.h"
#include "graph/properties.h"
#include "passes/decompose.h"
#include "passes/simulate.h"

namespace octavo::onnx_io {
namespace {

/// ONNX has no epilogues.
bool LacksExportRule(const Node& node) {
  return !AllExportRules().contains(node.op()->name) || !EpilogueOf(node).steps.empty();
}

/// Ways to give `count` inputs a rank each, the likeliest first: all alike, and then every mix.
std::vector<Shape> RankGuesses(const Shape& ranks, size_t count) {
  constexpr size_t kMostMixed = 4;
  std::vector<Shape> guesses;
  for (const int64_t rank : ranks) guesses.emplace_back(count, rank);
  if (count < 2 || count > kMostMixed) return guesses;
  const int64_t mixes = NumElements(Shape(count, Rank(ranks)));
  for (int64_t mix = 0; mix < mixes; ++mix) {
    Shape& guess = guesses.emplace_back();
    for (int64_t rest = mix; guess.size() < count; rest /= Rank(ranks)) {
      guess.push_back(ranks[rest % Rank(ranks)]);
    }
  }
  return guesses;
}

/// ONNX needs the rank of every input, and a checkpoint declares none. This takes the first ranks
/// that the graph accepts, which are those of images if anything slides a window.
InfoMap InputsToExport(const Graph& graph, const ShapeMap& stated) {
  InfoMap inputs;
  std::vector<ValueInfo*> open;
  for (const NodePtr& input : graph.inputs()) {
    ValueInfo& info = inputs[input->name()] = DeclaredInfo(*input);
    if (!info.shape && input->attributes().contains(kDeclaredKey)) info.shape = Shape();
    if (stated.contains(input->name())) info.shape = stated.at(input->name());
    if (!info.shape) open.push_back(&info);
  }
  if (open.empty()) return inputs;
  const bool has_windows = std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    return LinearFormOf(*node).value_or(LinearForm()).window || node->Is("Pooling");
  });
  std::string first_refusal;
  for (const Shape& ranks :
       RankGuesses(has_windows ? Shape{4, 2, 3, 5, 1} : Shape{2, 3, 4, 5, 1}, open.size())) {
    for (size_t i = 0; i < open.size(); ++i) open[i]->shape = Shape(ranks[i], kUnknownDim);
    try {
      Infer(graph, inputs);
      return inputs;
    } catch (const Error& error) {
      if (first_refusal.empty()) first_refusal = error.what();
    }
  }
  Fail("cannot tell the ranks of the inputs; give --input-shape, or `input_shapes` when saving (",
       first_refusal, ")");
}

/// A shape from an ONNX file, or one that names its open sizes, is more than a hint.
bool DeclaresShape(const Node& input) {
  return input.attributes().contains(kDeclaredKey) ||
         input.attributes().contains(kDimensionNamesKey);
}

/// Leaves open the sizes that a checkpoint hints at, unless some node cannot be written without.
OnnxGraph Export(const Graph& graph, const ShapeMap& stated) {
  const InfoMap hinted = InputsToExport(graph, stated);
  InfoMap open = hinted;
  for (const NodePtr& input : graph.inputs()) {
    if (DeclaresShape(*input) || stated.contains(input->name())) continue;
    std::ranges::fill(*open[input->name()].shape, kUnknownDim);
  }
  try {
    return Exporter(graph, open).Run();
  } catch (const Error&) {
    // Some node needs a size, or a rank follows from the length of an input.
    return Exporter(graph, hinted, /*relies_on_sizes=*/true).Run();
  }
}

/// 19 is the first with dilated averages and wrapped padding. Only from 22 on does pooling that
/// rounds up drop a last window that holds no data.
int64_t OpsetFor(const Graph& graph) {
  const bool drops_windows = std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    const auto convention = node->attributes().find("pooling_convention");
    return convention != node->attributes().end() && convention->second == "ceil";
  });
  return drops_windows ? 22 : 19;
}

/// The oldest opset in which the nodes mean what they were written to.
int64_t OldestOpset(const OnnxGraph& graph) {
  static const std::map<std::string, int64_t> kSince = {
      {"DFT", 20}, {"GridSample", 20}, {"BitCast", 26}, {"CumProd", 26}};
  int64_t opset = 0;
  for (const OnnxNode& node : graph.nodes) {
    if (kSince.contains(node.op)) opset = std::max(opset, kSince.at(node.op));
    for (const OnnxGraph* inner : Subgraphs(node)) opset = std::max(opset, OldestOpset(*inner));
  }
  return opset;
}

void CheckStatedShapes(const Graph& graph, const ShapeMap& stated) {
  std::vector<std::string> names;
  for (const NodePtr& input : graph.inputs()) names.push_back(input->name());
  for (const auto& [name, shape] : stated) {
    OCTAVO_REQUIRE(std::ranges::count(names, name) > 0, "the model has no input ", Quote(name),
                   Suggestion(name, names));
    OCTAVO_REQUIRE(
        std::ranges::all_of(shape, [](int64_t dim) { return dim > 0 || dim == kUnknownDim; }),
        "the input ", Quote(name), " cannot be declared with the shape ", shape);
  }
}

/// A symbol would be written in place of a size that follows from the stated shapes.
void RestoreOpenSymbols(OnnxPort& port, const Metadata& metadata) {
  const Shape shape = port.shape.value();
  RestoreSymbols(port, metadata);
  port.shape = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kUnknownDim) port.symbols[axis].clear();
  }
}

std::string Write(const Graph& graph, const Registry& registry, const ShapeMap& stated) {
  CheckStatedShapes(graph, stated);
  const Graph plain = ArithmeticOfOnnx(graph, registry);
  OnnxModel model{.opset = OpsetFor(plain),
                  .graph = Export(plain, stated),
                  .metadata = WithoutSymbols(graph.metadata())};
  model.opset = std::max(model.opset, OldestOpset(model.graph));
  const auto restore = stated.empty() ? RestoreSymbols : RestoreOpenSymbols;
  Metadata symbols = graph.metadata();
  for (const NodePtr& input : graph.inputs()) {
    const auto names = input->attributes().find(kDimensionNamesKey);
    if (names != input->attributes().end()) symbols[SymbolsKey(input->name())] = names->second;
  }
  for (OnnxPort& port : model.graph.inputs) restore(port, symbols);
  for (OnnxPort& port : model.graph.outputs) restore(port, symbols);
  // Runtimes let users fix a dimension only by its name.
  if (graph.inputs().size() == 1 && !DeclaresShape(*graph.inputs()[0])) {
    OnnxPort& input = model.graph.inputs[0];
    if (input.shape->size() > 1 && input.shape->front() == kUnknownDim) input.symbols[0] = "batch";
  }
  return SerializeOnnx(model);
}

}  // namespace
}  // namespace octavo::onnx_io

namespace octavo {

Graph ArithmeticOfOnnx(const Graph& graph, const Registry& registry) {
  using namespace onnx_io;  // NOLINT(google-build-using-namespace)
  const Graph spelled = SpellOutTokenLayers(graph, registry);
  const Graph floats = IsQuantized(spelled) ? Simulate(spelled, registry) : spelled;
  return ToQdqForm(Decompose(floats, registry, LacksExportRule), registry);
}

std::string WriteOnnx(const Graph& graph, const Registry& registry, const ShapeMap& input_shapes) {
  return onnx_io::Write(graph, registry, input_shapes);
}

}  // namespace octavo
