#include <algorithm>

#include "api/builtin_operators.h"
#include "api/quantizer_options.h"
#include "api/walked_graph.h"
#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "passes/fusion.h"

namespace octavo::pass {
namespace {

Graph Folded(const Graph& graph) {
  // Folded constants then do not depend on the thread count.
  const ThreadScope team(1);
  return octavo::Fold(graph, Operators());
}

/// Ones, for the variables that are read as weights. The rules look only at their shapes and signs.
TensorMap StandInWeights(const Graph& graph, const ShapeMap& input_shapes) {
  const WalkedGraph walked(graph, input_shapes);
  const auto as_weight = [](const Use& use) {
    const SlotKind kind = use.node->slots()[use.slot].kind;
    return kind == SlotKind::kParameter || kind == SlotKind::kAuxiliary;
  };
  TensorMap weights;
  for (const NodePtr& input : graph.inputs()) {
    if (std::ranges::none_of(graph.UsesOf({input}), as_weight)) continue;
    const ValueInfo& info = walked.facts[{input}];
    OCTAVO_REQUIRE(info.shape && IsKnown(*info.shape), "the shape of the weight ",
                   Quote(input->name()), " does not follow from the input shapes that were given");
    Tensor ones(DType::kFloat32, *info.shape);
    std::ranges::fill(ones.values<float>(), 1.0F);
    weights[input->name()] = ones.As(*info.dtype);
  }
  return weights;
}

}  // namespace

Model Fold(const Model& model) { return Model(std::make_shared<Graph>(Folded(model.graph()))); }
Symbol Fold(const Symbol& symbol) { return ToSymbol(Folded(ToGraph(symbol))); }

Model Fuse(const Model& model) {
  return Model(std::make_shared<Graph>(octavo::Fuse(model.graph(), Operators())));
}
Symbol Fuse(const Symbol& symbol) { return ToSymbol(octavo::Fuse(ToGraph(symbol), Operators())); }

Model Quantize(const Model& model, const QuantizeOptions& options, const ShapeMap& input_shapes) {
  OCTAVO_REQUIRE(!model.is_quantized(), "the model is quantized already; start from the float one");
  const ThreadScope team(options.threads);
  const auto graph = std::make_shared<Graph>(model.graph());
  Quantizer quantizer = QuantizerFor(model.graph(), *graph, options);
  quantizer.plan_options.input_shapes = input_shapes;
  return Model(std::make_shared<Graph>(quantizer.Build({.graph = graph}).graph));
}

Symbol Quantize(const Symbol& symbol, const QuantizeOptions& options,
                const ShapeMap& input_shapes) {
  const Model model(symbol, StandInWeights(ToGraph(symbol), input_shapes));
  return Quantize(model, options, input_shapes).symbol();
}

}  // namespace octavo::pass
