#include "core/check.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/nn/convolution.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/quantization/families.h"
#include "operator/quantization/linear/layer.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/rules.h"

namespace octavo {
namespace {

using QuantizedConvParams = QuantizedParams<ConvolutionParams>;

std::vector<KernelCandidate> PrepareConv(const PrepareContext& context) {
  const auto& [reference, output] = context.params<QuantizedConvParams>();
  const Shape& data = context.shape("data");
  Layer layer{.convolution = {.window = ConvolutionWindow(reference, data),
                              .batch = data[0],
                              .input_channels = data[1],
                              .output_channels = reference.num_filter,
                              .groups = reference.num_group},
              .epilogue = reference.epilogue};
  if (const Tensor* weights = context.constant("weight")) layer.convolution.weights = *weights;
  return CandidatesFor(context, LayerOutputForm(context, output), [&](const OutputForm& form) {
    return LayerCandidates(context, layer, form);
  });
}

QuantizeRule ConvRule(const RuleContext& context) {
  if (context.params<ConvolutionParams>().channels_last()) return ChannelsLastRule();
  return LayerRule(context, "quantized_conv", context.constant("weight"));
}

}  // namespace

void RegisterQuantizedConv(Registry& registry) {
  registry.Add(
      {.name = "quantized_conv",
       .doc = "Convolution of 8-bit data with int8 weights.\n\n"
              "The weights have one range, or one for each output channel. The bias is float32, "
              "or int8 if its range is given. "
              "The output is int32 unless `out_type` or a range says otherwise.",
       .parameters = ParametersOf<QuantizedConvParams>(),
       .inputs = QuantizedLayerSlotsWithBiasRange(LayerSlots()),
       .has_input =
           [](const Node& node, const std::string& slot) {
             const ConvolutionParams& reference = node.params<QuantizedConvParams>().reference;
             return QuantizedLayerHasInput(node, reference.no_bias, reference.epilogue, slot);
           },
       .outputs = OutputSlotsOf<QuantizedConvParams>,
       .infer_type =
           [](InferContext& context) {
             const auto& [reference, output] = context.params<QuantizedConvParams>();
             InferLayerTypes(context, output, reference.num_filter);
           },
       .infer =
           [](InferContext& context) {
             InferConvolution(context.params<QuantizedConvParams>().reference, context);
           },
       .infers_inputs = true,
       .prepare = PrepareConv,
       .multiplies = ConvolutionMultiplies,
       .reference_op = "Convolution",
       .axes = UnlessRangeCouples(LinearAxes),
       .linear =
           [](const NodeFacts& facts) {
             return ConvolutionForm(facts.params<QuantizedConvParams>().reference, facts.node());
           },
       .epilogue = StepsOf<QuantizedConvParams, true>});
  registry.SetQuantizeRule("Convolution", ConvRule);
}

}  // namespace octavo
