#include "operator/nn/fully_connected.h"

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/epilogue.h"
#include "kernels/float/direct_convolution.h"
#include "operator/nn/convolution.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

std::vector<KernelCandidate> PrepareFullyConnected(const PrepareContext& context) {
  const Shape& weight = context.shape("weight");
  const int64_t rows = NumElements(context.output_shape()) / weight[0];
  const dnnl::memory::desc source = MemoryDesc({rows, weight[1]}, DType::kFloat32);
  const dnnl::memory::desc destination = MemoryDesc({rows, weight[0]}, DType::kFloat32);
  const OneDnnLayer layer = {
      .weights = MemoryDesc(weight, DType::kFloat32),
      .destination = destination,
      .epilogue = context.params<FullyConnectedParams>().epilogue,
      .describe = [=](const auto& weights, const auto& bias, const auto& attributes) {
        return dnnl::inner_product_forward::primitive_desc(
            CpuEngine(), dnnl::prop_kind::forward_inference, source, weights, bias, destination,
            attributes);
      }};
  const KernelCandidate onednn = OneDnnLayerCandidate(context, layer);
  if (context.constant("weight") == nullptr || !layer.IsSlow(context)) return {onednn};
  const Node& node = context.node();
  const FloatConvolution direct = {
      .window = PointwiseWindow(1, rows),
      .weight = context.constant("weight")->Reshaped({weight[0], weight[1], 1, 1}),
      .epilogue = layer.epilogue,
      .bias_slot = node.FindSlot("bias"),
      .addend_slot = node.FindSlot("addend"),
      .slope_slot = node.FindSlot("slope")};
  const auto build = [direct, &weights = context.weights()](const Placement& placement) {
    return MakeDirectConvolution(direct, placement, weights);
  };
  return {{.build = build}, onednn};
}

}  // namespace

void FullyConnectedParams::Declare(Fields& fields) {
  fields.Required("num_hidden", num_hidden, "The number of outputs.");
  fields.Optional("no_bias", no_bias, "Leaves out the bias.");
  fields.Optional("flatten", flatten, "Reads all axes after the first as one; else the last axis.");
  DeclareEpilogue(fields, epilogue);
}

void FullyConnectedParams::Check() const {
  OCTAVO_REQUIRE(num_hidden > 0 && num_hidden <= kMaxElements, "num_hidden is ", num_hidden,
                 ", which is not between 1 and ", kMaxElements);
}

void InferFullyConnected(const FullyConnectedParams& params, InferContext& context) {
  const Shape data = context.shape("data");
  OCTAVO_REQUIRE(!data.empty(), "data must have an axis, but is a scalar");
  const int kept_axes = params.flatten ? 1 : Rank(data) - 1;
  const int64_t inputs = Product(data, kept_axes, Rank(data));
  OCTAVO_REQUIRE(inputs != 0, "data of shape ", data, " is empty");
  context.ExpectShape("weight", {params.num_hidden, inputs});
  Shape output(data.begin(), data.begin() + kept_axes);
  output.push_back(params.num_hidden);
  InferLayerOutput(context, std::move(output), params.num_hidden);
}

int64_t FullyConnectedMultiplies(const NodeFacts& facts) {
  return CountMultiplies(NumElements(facts.output_shape()), facts.shape("weight")[1]);
}

LinearForm FullyConnectedForm(const FullyConnectedParams& params, const Node& node) {
  const int axis = params.flatten ? 1 : -1;
  return {.bias = node.FindSlot("bias"),
          .in_axis = axis,
          .out_axis = axis,
          .outputs = params.num_hidden,
          .with_bias = {{"no_bias", "False"}}};
}

void RegisterFullyConnected(Registry& registry) {
  AddFloatOperator(registry,
                   {.name = "FullyConnected",
                    .doc = "output = data @ weight.T + bias\n\nThe weight is (num_hidden, inputs).",
                    .parameters = ParametersOf<FullyConnectedParams>(),
                    .inputs = LayerSlots(),
                    .has_input =
                        [](const Node& node, const std::string& slot) {
                          const auto& params = node.params<FullyConnectedParams>();
                          return LayerHasInput(params.no_bias, params.epilogue, slot);
                        },
                    .infer =
                        [](InferContext& context) {
                          InferFullyConnected(context.params<FullyConnectedParams>(), context);
                        },
                    .prepare = PrepareFullyConnected,
                    .multiplies = FullyConnectedMultiplies,
                    .axes = LinearAxes,
                    .linear =
                        [](const NodeFacts& facts) {
                          return FullyConnectedForm(facts.params<FullyConnectedParams>(),
                                                    facts.node());
                        },
                    .decompose = WithoutEpilogue,
                    .epilogue = StepsOf<FullyConnectedParams, true>});
}

}  // namespace octavo
