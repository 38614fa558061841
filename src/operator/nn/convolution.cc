#include "operator/nn/convolution.h"

#include <utility>

#include "core/check.h"
#include "core/limits.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/epilogue.h"
#include "kernels/float/direct_convolution.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/nn/second_stage.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

OneDnnLayer DescribeConvolution(const PrepareContext& context) {
  const auto& params = context.params<ConvolutionParams>();
  const dnnl::memory::desc source = MapDesc(params, context.shape("data"));
  const dnnl::memory::desc destination = MapDesc(params, context.output_shape());
  const Window window = ConvolutionWindow(params, context.shape("data"));
  return {.layout = params.memory_layout(),
          .weights =
              FiltersDesc(params, context.shape("weight"), params.num_group, FirstAxis::kOutputs),
          .destination = destination,
          .epilogue = params.epilogue,
          .describe = [=](const auto& weights, const auto& bias, const auto& attributes) {
            return dnnl::convolution_forward::primitive_desc(
                CpuEngine(), dnnl::prop_kind::forward_inference,
                dnnl::algorithm::convolution_direct, source, weights, bias, destination,
                window.stride, OneDnnDilation(window), window.pad_begin, window.pad_end,
                attributes);
          }};
}

/// oneDNN wins or ties, except where it needs a pass of its own over the input or the output.
std::vector<KernelCandidate> PrepareConvolution(const PrepareContext& context) {
  constexpr int64_t kImageChannels = 4;
  // Beyond this, copying into a concatenation costs little beside the products.
  constexpr int64_t kMostStridedProducts = 1024;
  OneDnnLayer layer = DescribeConvolution(context);
  const bool is_slow = layer.IsSlow(context);
  const KernelCandidate onednn = OneDnnLayerCandidate(context, layer);
  const auto& params = context.params<ConvolutionParams>();
  const Window window = ConvolutionWindow(params, context.shape("data"));
  if (params.num_group != 1 || params.channels_last() || context.constant("weight") == nullptr ||
      !FitsDirectConvolution(window)) {
    if (!is_slow || params.channels_last()) return {onednn};
    const Epilogue steps = std::exchange(layer.epilogue, {});
    return {WithActivations(OneDnnLayerCandidate(context, layer), context, steps)};
  }
  const Epilogue& epilogue = params.epilogue;
  const Shape& weight = context.shape("weight");
  const bool reads_image = weight[1] <= kImageChannels;
  KernelCandidate candidate = onednn;
  candidate.uses_onednn = false;
  candidate.writes_strided =
      DirectConvolutionWritesStrided(epilogue) && Product(weight, 1, 4) <= kMostStridedProducts;
  if (reads_image) candidate.input_layouts[0] = context.layout("data");
  const bool always_wins = reads_image || is_slow;
  if (always_wins) candidate.in_place_input = -1;
  const FloatConvolution direct = {.window = window,
                                   .batch = context.shape("data")[0],
                                   .weight = *context.constant("weight"),
                                   .epilogue = epilogue,
                                   .layout = candidate.input_layouts[0],
                                   .bias_slot = context.node().FindSlot("bias"),
                                   .addend_slot = context.node().FindSlot("addend"),
                                   .slope_slot = context.node().FindSlot("slope")};
  candidate.build = [&weights = context.weights(), always_wins, direct,
                     fallback = onednn.build](const Placement& placement) {
    return always_wins || placement.pixel_stride != 0
               ? MakeDirectConvolution(direct, placement, weights)
               : fallback(placement);
  };
  return {candidate, onednn};
}

}  // namespace

void ConvolutionParams::Declare(Fields& fields) {
  fields.Required("kernel", kernel, "The size of a filter, with 1 to 3 axes.");
  fields.Required("num_filter", num_filter, "The number of output channels.");
  DeclareWindow(fields);
  fields.Optional("num_group", num_group, "Splits the channels into groups that do not mix.");
  fields.Optional("no_bias", no_bias, "Leaves out the bias.");
  DeclareEpilogue(fields, epilogue);
}

void ConvolutionParams::Check() const {
  CheckWindow();
  CheckFilters(num_filter, num_group);
}

void CheckFilters(int64_t num_filter, int64_t num_group) {
  OCTAVO_REQUIRE(num_filter > 0 && num_filter <= kMaxElements, "num_filter is ", num_filter,
                 ", which is not between 1 and ", kMaxElements);
  OCTAVO_REQUIRE(num_group > 0 && num_filter % num_group == 0, "num_group is ", num_group,
                 ", which does not divide the ", num_filter, " filters");
}

int64_t ChannelsPerGroup(int64_t channels, int64_t num_group) {
  if (channels == kUnknownDim) return kUnknownDim;
  OCTAVO_REQUIRE(channels % num_group == 0, "num_group is ", num_group,
                 ", which does not divide the ", channels, " input channels");
  return channels / num_group;
}

Window ConvolutionWindow(const ConvolutionParams& params, const Shape& data) {
  Window window = SlidingWindow(params, data);
  RequireOutputs(window, data);
  return window;
}

bool LayerHasInput(bool no_bias, const Epilogue& epilogue, const std::string& slot) {
  if (slot == "bias") return !no_bias;
  if (slot == "addend") return HasStep(epilogue, StepKind::kAdd);
  if (slot == "slope") return HasStep(epilogue, StepKind::kPrelu);
  return true;
}

void InferConvolution(const ConvolutionParams& params, InferContext& context) {
  const Window window = ConvolutionWindow(params, context.shape("data"));
  const Shape data = params.ToChannelsFirst(context.shape("data"));
  const int64_t inputs = ChannelsPerGroup(data[1], params.num_group);
  context.ExpectShape("weight",
                      params.FromChannelsFirst(Prepend(params.num_filter, inputs, params.kernel)));
  InferLayerOutput(context,
                   params.FromChannelsFirst(Prepend(data[0], params.num_filter, window.output)),
                   params.num_filter);
}

int64_t ConvolutionMultiplies(const NodeFacts& facts) {
  const Shape& weight = facts.shape("weight");
  return CountMultiplies(NumElements(facts.output_shape()), Product(weight, 1, Rank(weight)));
}

LinearForm WindowedForm(const WindowParams& params, int64_t num_filter, int64_t num_group,
                        const Node& node) {
  const int axis = params.channels_last() ? -1 : 1;
  return {.bias = node.FindSlot("bias"),
          .in_axis = axis,
          .out_axis = axis,
          .outputs = num_filter,
          .view = {.groups = num_group, .channels_last = params.channels_last()},
          .window_rank = Rank(params.kernel),
          .with_bias = {{"no_bias", "False"}}};
}

LinearForm ConvolutionForm(const ConvolutionParams& params, const Node& node) {
  LinearForm form = WindowedForm(params, params.num_filter, params.num_group, node);
  form.window = [params](const Shape& data) { return ConvolutionWindow(params, data); };
  return form;
}

void RegisterConvolution(Registry& registry) {
  AddFloatOperator(
      registry,
      {.name = "Convolution",
       .aliases = {"Convolution_v1"},
       .doc = "output[n, o] = bias[o] + the sum over i of data[n, i] correlated with weight[o, i]\n"
              "\nThe weight is (num_filter, channels / num_group, kernel...). An axis of size x "
              "gives 1 + floor((x + pad + pad_end - dilate * (kernel - 1) - 1) / stride) outputs.",
       .parameters = ParametersOf<ConvolutionParams>(),
       .inputs = LayerSlots(),
       .has_input =
           [](const Node& node, const std::string& slot) {
             const auto& params = node.params<ConvolutionParams>();
             return LayerHasInput(params.no_bias, params.epilogue, slot);
           },
       .infer =
           [](InferContext& context) {
             InferConvolution(context.params<ConvolutionParams>(), context);
           },
       .prepare = PrepareConvolution,
       .multiplies = ConvolutionMultiplies,
       .axes = LinearAxes,
       .linear =
           [](const NodeFacts& facts) {
             return ConvolutionForm(facts.params<ConvolutionParams>(), facts.node());
           },
       .decompose = WithoutEpilogue,
       .epilogue = StepsOf<ConvolutionParams, true>});
}

}  // namespace octavo
