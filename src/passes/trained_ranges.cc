#include "passes/trained_ranges.h"

#include <algorithm>
#include <cmath>

#include "operator/quantization/convert/fake_quantize.h"
#include "passes/pass.h"

namespace octavo {
namespace {

std::optional<Encoding> TrainedEncoding(const Node& node) {
  const auto& params = node.params<FakeQuantizeParams>();
  const Tensor* scales = FloatConstant(node.input("scale"));
  const Tensor* zero_points = ConstantOf(node.input("zero_point"));
  if (scales == nullptr || zero_points == nullptr || scales->size() != 1) return std::nullopt;
  const float scale = scales->values<float>()[0];
  const float zero_point = zero_points->As(DType::kFloat32).values<float>()[0];
  const DType dtype = params.quant_min < 0 ? DType::kInt8 : DType::kUInt8;
  const bool fits = params.quant_min >= LowestCode(dtype) &&
                    params.quant_max <= HighestCode(dtype) &&
                    zero_point >= static_cast<float>(params.quant_min) &&
                    zero_point <= static_cast<float>(params.quant_max);
  if (!fits || zero_point != std::rint(zero_point) || !std::isnormal(scale) || scale < 0)
    return std::nullopt;
  return ExplicitEncoding(dtype, {scale, static_cast<int32_t>(zero_point)});
}

}  // namespace

TrainedRanges FindTrainedRanges(const Graph& folded, const Registry& registry) {
  Pass pass(folded, registry);
  std::map<std::string, Encoding> encodings;
  for (const NodePtr& node : folded.nodes()) {
    const std::optional<Encoding> encoding =
        node->Is("fake_quantize") && pass.IsFloat32({node}) ? TrainedEncoding(*node) : std::nullopt;
    if (!encoding) continue;
    encodings[node->output_name(0)] = *encoding;
    // A value may end up not being rounded, and its limits may be narrower than its type's.
    pass.Replace(node, [&registry, node, step = encoding->params()](const Rewriter& rewriter) {
      const auto& params = node->params<FakeQuantizeParams>();
      const auto real = [&](int64_t code) {
        return FormatAttribute(static_cast<float>(code - step.zero_point) * step.scale);
      };
      NodeSpec spec = rewriter.MappedSpec(*node);
      spec.op = &registry.Get("clip");
      spec.attributes = {{"a_min", real(params.quant_min)}, {"a_max", real(params.quant_max)}};
      spec.inputs.resize(1);
      return Value{MakeNode(std::move(spec))};
    });
  }
  return {pass.Finish("adopt trained ranges"), std::move(encodings)};
}

bool HasTrainedWeights(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    return node->Is("fake_quantize") && node->inputs()[0].node->is_constant();
  });
}

}  // namespace octavo
