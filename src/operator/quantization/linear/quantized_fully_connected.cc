#include "core/check.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/fully_connected.h"
#include "operator/parameters.h"
#include "operator/quantization/families.h"
#include "operator/quantization/linear/layer.h"
#include "operator/quantization/linear/token_layers.h"
#include "operator/quantization/output_stage.h"

namespace octavo {
namespace {

struct DenseParams : QuantizedParams<FullyConnectedParams> {
  int64_t input_channels = 0;

  void Declare(Fields& fields) {
    QuantizedParams::Declare(fields);
    fields.Optional("input_channels", input_channels,
                    "The channels of the map that the data was flattened from, if the weights obey "
                    "the pair rule along those. It changes only the speed.");
  }
};

/// The rows become pixels under a 1x1 kernel. As a convolution the layer shares every kernel and
/// safeguard, and avoids oneDNN's inner product, whose pairing depends on the length of a row.
std::vector<KernelCandidate> PrepareDense(const PrepareContext& context) {
  const auto& params = context.params<DenseParams>();
  const int64_t outputs = params.reference.num_hidden;
  const int64_t inputs = context.shape("weight")[1];
  Layer layer{
      .convolution = {.window = PointwiseWindow(1, NumElements(context.output_shape()) / outputs),
                      .input_channels = inputs,
                      .output_channels = outputs},
      .layout = Layout::kPlain,
      .epilogue = params.reference.epilogue};
  if (params.input_channels > 1 && inputs % params.input_channels == 0) {
    layer.pair_distance = inputs / params.input_channels;
  }
  if (const Tensor* weights = context.constant("weight")) {
    layer.convolution.weights = weights->Reshaped({outputs, inputs, 1, 1});
  }
  return CandidatesFor(
      context, LayerOutputForm(context, params.output),
      [&](const OutputForm& form) { return LayerCandidates(context, layer, form); });
}

/// The channels of the map behind the layer's rows, or the rows' length if there is none.
int64_t InputChannels(const RuleContext& context, int64_t inputs) {
  const Value* data = &context.node().inputs().front();
  if (data->node->Is("Flatten") || data->node->Is("Reshape")) {
    data = &data->node->inputs().front();
  } else if (!context.params<FullyConnectedParams>().flatten) {
    return inputs;
  }
  const std::optional<Shape>& shape = context.InfoOf(*data).shape;
  const int64_t channels = shape && Rank(*shape) >= 3 ? (*shape)[1] : 0;
  return channels > 1 && inputs % channels == 0 ? channels : inputs;
}

QuantizeRule DenseRule(const RuleContext& context) {
  QuantizeRule rule = LayerRule(context, "quantized_fully_connected", context.constant("weight"));
  const int64_t channels = InputChannels(context, rule.pairing.channels);
  if (channels != rule.pairing.channels) {
    rule.pairing.channels = channels;
    rule.attributes["input_channels"] = FormatAttribute(channels);
  }
  return WithTokenRule(std::move(rule), context);
}

}  // namespace

void RegisterQuantizedFullyConnected(Registry& registry) {
  registry.Add(
      {.name = "quantized_fully_connected",
       .doc = "FullyConnected of 8-bit data with int8 weights.\n\n"
              "The weights have one range, or one for each output. The bias is float32. The output "
              "is int32 unless `out_type` or a range says otherwise.",
       .parameters = ParametersOf<DenseParams>(),
       .inputs = QuantizedLayerSlotsWithBiasRange(LayerSlots()),
       .has_input =
           [](const Node& node, const std::string& slot) {
             const FullyConnectedParams& reference = node.params<DenseParams>().reference;
             return QuantizedLayerHasInput(node, reference.no_bias, reference.epilogue, slot);
           },
       .outputs = OutputSlotsOf<DenseParams>,
       .infer_type =
           [](InferContext& context) {
             const auto& params = context.params<DenseParams>();
             InferLayerTypes(context, params.output, params.reference.num_hidden);
           },
       .infer =
           [](InferContext& context) {
             InferFullyConnected(context.params<DenseParams>().reference, context);
           },
       .infers_inputs = true,
       .prepare = PrepareDense,
       .multiplies = FullyConnectedMultiplies,
       .reference_op = "FullyConnected",
       .axes = UnlessRangeCouples(LinearAxes),
       .linear =
           [](const NodeFacts& facts) {
             return FullyConnectedForm(facts.params<DenseParams>().reference, facts.node());
           },
       .epilogue = StepsOf<DenseParams, true>});
  registry.SetQuantizeRule("FullyConnected", DenseRule);
}

}  // namespace octavo
