#include "formats/onnx/export/saturation.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"
#include "core/weights.h"
#include "formats/onnx/export/qdq_form.h"
#include "graph/attributes.h"
#include "graph/infer.h"
#include "graph/properties.h"

namespace octavo::onnx_io {
namespace {

/// Unsigned weights go to a slower kernel that adds in 32 bits.
NodePtr WithUnsignedWeights(const Node& layer) {
  NodeSpec spec = layer.spec();
  NodeSpec weight = spec.inputs[1].node->spec();
  Tensor zero_points = ConstantOf(weight.inputs[2])->As(DType::kInt32).Clone();
  for (int32_t& zero_point : zero_points.values<int32_t>()) zero_point += 128;
  weight.inputs[2] = MakeConstant(NameOf(weight.inputs[2]), zero_points);
  weight.attributes["quant_min"] = "0";
  weight.attributes["quant_max"] = "255";
  spec.inputs[1] = {MakeNode(std::move(weight))};
  return MakeNode(std::move(spec));
}

/// A further channel of zeros puts the pairs back in step, and keeps the fast kernel.
NodePtr WithAnotherChannel(const Node& layer, int rank, const Registry& registry) {
  Shape widths(2 * static_cast<size_t>(rank));
  widths[3] = 1;
  const Attributes padding = {{"mode", "constant"}, {"pad_width", FormatAttribute(widths)}};
  NodeSpec spec = layer.spec();
  for (const int slot : {0, 1}) {
    NodeSpec rounding = spec.inputs[slot].node->spec();
    Value& real = rounding.inputs[0];
    const Tensor* constant = ConstantOf(real);
    const Value padded = registry.Apply("Pad", NameOf(real) + "_even", {real}, padding);
    real = constant == nullptr
               ? padded
               : MakeConstant(NameOf(real), EvaluateNode(*padded.node, {*constant})[0]);
    rounding.output_names = {rounding.output_names[0] + "_even"};
    spec.inputs[slot] = {MakeNode(std::move(rounding))};
  }
  return MakeNode(std::move(spec));
}

bool RowsObeyPairRule(const Tensor& weights, const Tensor& scales) {
  Tensor codes(DType::kInt8, weights.shape());
  const std::span<const float> reals = weights.values<float>();
  const int64_t length = weights.size() / scales.size();
  for (int64_t i = 0; i < weights.size(); ++i) {
    const float code = std::nearbyint(reals[i] / scales.values<float>()[i / length]);
    codes.values<int8_t>()[i] = static_cast<int8_t>(std::clamp(code, -128.0F, 127.0F));
  }
  return ObeysPairRule(codes, {weights.shape()[1]});
}

}  // namespace

NodePtr WithoutSaturation(const NodePtr& layer, const Registry& registry) {
  const LinearForm form = *LinearFormOf(*layer);
  const Node& rounding = *layer->inputs()[form.weight].node;
  const Tensor& weights = *ConstantOf(rounding.inputs()[0]);
  const Tensor& scales = *ConstantOf(rounding.inputs()[1]);
  if (form.transposed || CodeType(rounding) != DType::kInt8 || weights.rank() < 2 ||
      scales.shape() != Shape{weights.shape()[0]}) {
    return layer;
  }
  if (!form.window) {
    const bool safe = form.in_axis < 0 || RowsObeyPairRule(weights, scales);
    return safe ? layer : WithUnsignedWeights(*layer);
  }

  const int64_t channels = weights.shape()[1];
  const bool depthwise = channels == 1 && form.view.groups == form.outputs;
  if (channels % 2 == 0 || depthwise || Product(weights.shape(), 2, weights.rank()) == 1 ||
      form.view.channels_last)
    return layer;
  if (channels == 1 || form.view.groups > 1) return WithUnsignedWeights(*layer);
  return WithAnotherChannel(*layer, weights.rank(), registry);
}

}  // namespace octavo::onnx_io
