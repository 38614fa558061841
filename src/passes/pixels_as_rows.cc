#include "passes/pixels_as_rows.h"

#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "graph/attributes.h"
#include "passes/pass.h"

namespace octavo {
namespace {

bool ReadsOnePixel(const Node& node, const GraphFacts& facts) {
  const std::optional<LinearForm> form = FloatLayerForm(node);
  if (!node.Is("Convolution") || !form || form->view.groups > 1) return false;
  if (EpilogueOf(node).addend >= 0 || EpilogueOf(node).slope >= 0) return false;
  const std::optional<Shape>& data = facts[node.inputs()[0]].shape;
  if (!data || !IsKnown(*data) || FloatConstant(node.input("weight")) == nullptr) return false;
  const Window window = form->window(*data);
  const Shape ones(window.rank(), 1);
  const Shape zeros(window.rank(), 0);
  return window.input == ones && window.kernel == ones && window.stride == ones &&
         window.pad_begin == zeros && window.pad_end == zeros;
}

Value AsRows(const Node& layer, const Rewriter& rewriter, const Registry& registry) {
  const Tensor& weight = *ConstantOf(layer.input("weight"));
  Shape to_last(weight.rank());
  std::iota(to_last.begin(), to_last.end(), 0);
  Shape back = to_last;
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  std::rotate(back.begin() + 1, back.end() - 1, back.end());

  NodeSpec spec = rewriter.MappedSpec(layer);
  spec.op = &registry.Get("FullyConnected");
  spec.attributes = {{"num_hidden", FormatAttribute(weight.shape()[0])},
                     {"no_bias", FormatAttribute(layer.FindSlot("bias") < 0)},
                     {"flatten", "False"},
                     {EpilogueForm::kKey, FormatEpilogue(EpilogueOf(layer).steps)}};
  spec.inputs[0] = registry.Apply("transpose", layer.name() + "_rows", {spec.inputs[0]},
                                  {{"axes", FormatAttribute(to_last)}});
  spec.inputs[1] = MakeConstant(NameOf(spec.inputs[1]) + "_matrix",
                                weight.Reshaped({weight.shape()[0], weight.shape()[1]}));
  NameInnerValue(spec, "by_row");
  return {MakeNode({.op = &registry.Get("transpose"),
                    .name = layer.name() + "_pixels",
                    .attributes = {{"axes", FormatAttribute(back)}},
                    .inputs = {{MakeNode(std::move(spec))}},
                    .output_names = {layer.output_name(0)},
                    .origins = layer.origins()})};
}

}  // namespace

Graph PixelsAsRows(const Graph& fused, const GraphFacts& facts, const Registry& registry) {
  Pass pass(fused, registry);
  for (const NodePtr& node : fused.nodes()) {
    if (!ReadsOnePixel(*node, facts)) continue;
    pass.Replace(node, [node, &registry](const Rewriter& rewriter) {
      return AsRows(*node, rewriter, registry);
    });
  }
  return pass.Finish("pixels as rows");
}

}  // namespace octavo
