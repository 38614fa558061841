#include "operator/nn/deconvolution.h"

#include <algorithm>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "operator/nn/convolution.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/nn/second_stage.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

/// For the windows that oneDNN refuses. Data and output are channels last.
class PlainDeconvolution {
 public:
  PlainDeconvolution(const DeconvolutionParams& params, const NodeFacts& facts)
      : window_(WithThreeAxes(DeconvolutionWindow(params, facts.shape(0)))),
        batch_(facts.shape(0)[0]),
        channels_(facts.shape(1)[0]),
        filters_(params.num_filter),
        groups_(params.num_group),
        has_bias_(!params.no_bias),
        weight_strides_(params.ToChannelsFirst(Strides(facts.shape(1)))) {}

  void operator()(const KernelArgs& args) const {
    const int64_t pixels = NumElements(window_.output);
    ParallelFor(batch_ * pixels, GrainFor(filters_), [&](int64_t begin, int64_t end, int) {
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        float* output = args.out<float>() + pixel * filters_;
        for (int64_t o = 0; o < filters_; ++o) output[o] = has_bias_ ? args.in<float>(2)[o] : 0;
        const float* image =
            args.in<float>(0) + pixel / pixels * NumElements(window_.input) * channels_;
        AddTaps(image, args.in<float>(1), pixel % pixels, output);
      }
    });
  }

 private:
  /// The input position whose tap lands on an output position, or -1.
  int64_t Source(int axis, int64_t position, int64_t tap) const {
    const int64_t offset = position + window_.pad_begin[axis] - tap * window_.dilation[axis];
    const int64_t source = offset / window_.stride[axis];
    const bool hits = offset >= 0 && offset % window_.stride[axis] == 0;
    return hits && source < window_.input[axis] ? source : -1;
  }

  void AddTaps(const float* image, const float* weights, int64_t pixel, float* output) const {
    const Shape& size = window_.output;
    const Shape& kernel = window_.kernel;
    for (int64_t i = 0; i < kernel[0]; ++i) {
      const int64_t z = Source(0, pixel / (size[1] * size[2]), i);
      for (int64_t j = 0; z >= 0 && j < kernel[1]; ++j) {
        const int64_t y = Source(1, pixel / size[2] % size[1], j);
        for (int64_t k = 0; y >= 0 && k < kernel[2]; ++k) {
          const int64_t x = Source(2, pixel % size[2], k);
          if (x < 0) continue;
          AddTap(image + ((z * window_.input[1] + y) * window_.input[2] + x) * channels_,
                 weights + ((i * kernel[1] + j) * kernel[2] + k) * weight_strides_.back(), output);
        }
      }
    }
  }

  void AddTap(const float* input, const float* weights, float* output) const {
    const int64_t inputs = channels_ / groups_;
    const int64_t outputs = filters_ / groups_;
    for (int64_t group = 0; group < groups_; ++group) {
      for (int64_t c = group * inputs; c < (group + 1) * inputs; ++c) {
        for (int64_t o = 0; o < outputs; ++o) {
          output[group * outputs + o] +=
              input[c] * weights[c * weight_strides_[0] + o * weight_strides_[1]];
        }
      }
    }
  }

  Window window_;
  int64_t batch_;
  int64_t channels_;
  int64_t filters_;
  int64_t groups_;
  bool has_bias_;
  Shape weight_strides_;
};

}  // namespace

void DeconvolutionParams::Declare(Fields& fields) {
  fields.Required("kernel", kernel, "The size of a filter, with 1 to 3 axes.");
  fields.Required("num_filter", num_filter, "The number of output channels.");
  DeclareWindow(fields);
  fields.Optional("adj", adj, "Further outputs at the end of each spatial axis.");
  fields.Optional("target_shape", target_shape, "The output size. It replaces `pad` and `adj`.");
  fields.Optional("num_group", num_group, "Splits the channels into groups that do not mix.");
  fields.Optional("no_bias", no_bias, "Leaves out the bias.");
  DeclareEpilogue(fields, epilogue);
}

void DeconvolutionParams::Check() const {
  CheckWindow();
  CheckFilters(num_filter, num_group);
  CheckWindowList("adj", adj, 0);
  CheckWindowList("target_shape", target_shape, 0);
  CheckActivationEpilogue(epilogue);
  OCTAVO_REQUIRE(!HasStep(epilogue, StepKind::kPrelu),
                 "this operator's epilogue cannot hold a prelu");
  OCTAVO_REQUIRE(!HasStep(epilogue, StepKind::kScale),
                 "this operator's epilogue cannot hold a scale");
}

Window DeconvolutionWindow(const DeconvolutionParams& params, const Shape& data) {
  Window window = DeclaredWindow(params, data);
  const Shape zeros(window.rank(), 0);
  const Shape adj = ListOrDefault("adj", params.adj, zeros);
  // Old files say "no target" with two zeros, whatever the kernel.
  const bool has_target = std::ranges::any_of(params.target_shape, [](int64_t x) { return x > 0; });
  const Shape target =
      has_target ? ListOrDefault("target_shape", params.target_shape, zeros) : zeros;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t size = window.input[axis];
    if (has_target) window.output[axis] = target[axis];
    if (size == kUnknownDim) continue;
    const int64_t whole = (size - 1) * window.stride[axis] + window.Extent(axis);
    if (has_target) {
      OCTAVO_REQUIRE(target[axis] <= whole, "target_shape is ", target, ", but data of shape ",
                     data, " gives at most ", whole, " outputs along spatial axis ", axis);
      SplitPadding(window, axis, whole - target[axis], AutoPad::kSameLower);
    } else if (params.auto_pad != AutoPad::kNone) {
      const int64_t excess = whole + adj[axis] - size * window.stride[axis];
      SplitPadding(window, axis, std::max<int64_t>(excess, 0), params.auto_pad);
      window.pad_end[axis] += std::min<int64_t>(excess, 0) - adj[axis];
    } else {
      window.pad_end[axis] -= adj[axis];
    }
    window.output[axis] =
        std::max<int64_t>(whole - window.pad_begin[axis] - window.pad_end[axis], 0);
  }
  RequireOutputs(window, data);
  return window;
}

void InferDeconvolution(const DeconvolutionParams& params, InferContext& context) {
  const Window window = DeconvolutionWindow(params, context.shape(0));
  const Shape data = params.ToChannelsFirst(context.shape(0));
  ChannelsPerGroup(data[1], params.num_group);
  context.ExpectShape(1, params.FromChannelsFirst(Prepend(
                             data[1], params.num_filter / params.num_group, params.kernel)));
  InferLayerOutput(context,
                   params.FromChannelsFirst(Prepend(data[0], params.num_filter, window.output)),
                   params.num_filter);
}

int64_t DeconvolutionMultiplies(const NodeFacts& facts) {
  const Shape& weight = facts.shape("weight");
  return CountMultiplies(NumElements(facts.shape("data")), Product(weight, 1, Rank(weight)));
}

LinearForm DeconvolutionForm(const DeconvolutionParams& params, const Node& node) {
  LinearForm form = WindowedForm(params, params.num_filter, params.num_group, node);
  form.view.inputs_first = true;
  form.window = [params](const Shape& data) { return DeconvolutionWindow(params, data); };
  form.transposed = true;
  return form;
}

std::vector<KernelCandidate> PrepareDeconvolution(const DeconvolutionParams& params,
                                                  const PrepareContext& context) {
  const dnnl::memory::desc source = MapDesc(params, context.shape(0));
  const dnnl::memory::desc destination = MapDesc(params, context.output_shape());
  const Window window = DeconvolutionWindow(params, context.shape(0));
  const OneDnnLayer layer{
      .layout = params.memory_layout(),
      .weights = FiltersDesc(params, context.shape(1), params.num_group, FirstAxis::kInputs),
      .destination = destination,
      .describe = [=](const auto& weights, const auto& bias, const auto& attributes) {
        return dnnl::deconvolution_forward::primitive_desc(
            CpuEngine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::deconvolution_direct,
            source, weights, bias, destination, window.stride, OneDnnDilation(window),
            window.pad_begin, window.pad_end, attributes, /*allow_empty=*/true);
      }};
  const KernelCandidate sums =
      LacksTunedKernel(layer.Describe(context))
          ? InLayout(FunctionCandidate("plain:deconvolution", PlainDeconvolution(params, context)),
                     layer.layout)
          : OneDnnLayerCandidate(context, layer);
  // A pass of its own serves both kernels.
  return {params.epilogue.empty() ? sums : WithActivations(sums, context, params.epilogue)};
}

void RegisterDeconvolution(Registry& registry) {
  AddFloatOperator(
      registry,
      {.name = "Deconvolution",
       .doc = "output[n, o, stride * x + dilate * k - pad] += data[n, i, x] * weight[i, o, k]\n\n"
              "The transpose of Convolution. The weight is (channels, num_filter / num_group, "
              "kernel...). An axis of size x gives stride * (x - 1) + dilate * (kernel - 1) + 1 - "
              "pad - pad_end + adj outputs.",
       .parameters = ParametersOf<DeconvolutionParams>(),
       .inputs = {{"data"}, {"weight", SlotKind::kParameter}, {"bias", SlotKind::kParameter}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             return slot != "bias" || !node.params<DeconvolutionParams>().no_bias;
           },
       .infer =
           [](InferContext& context) {
             InferDeconvolution(context.params<DeconvolutionParams>(), context);
           },
       .prepare =
           [](const PrepareContext& context) {
             return PrepareDeconvolution(context.params<DeconvolutionParams>(), context);
           },
       .multiplies = DeconvolutionMultiplies,
       .axes = LinearAxes,
       .linear =
           [](const NodeFacts& facts) {
             return DeconvolutionForm(facts.params<DeconvolutionParams>(), facts.node());
           },
       .decompose = WithoutEpilogue,
       .epilogue = StepsOf<DeconvolutionParams, false, false>});
}

}  // namespace octavo
