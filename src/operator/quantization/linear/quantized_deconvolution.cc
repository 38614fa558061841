
#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/codes.h"
#include "operator/nn/convolution.h"
#include "operator/nn/deconvolution.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/quantization/families.h"
#include "operator/quantization/linear/layer.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/rules.h"

// Output position o, with its padding added back, is q * stride + phase. Each phase meets only the
// taps phase + j * stride, at the inputs q - j. So one ordinary convolution over q computes every
// phase as further output channels, and a copy interleaves them.

namespace octavo {
namespace {

using DeconvParams = QuantizedParams<DeconvolutionParams>;

/// How many times as many weights the phases have as the layer, the others being zeros.
double Growth(const DeconvolutionParams& params) {
  const Window window = DeclaredWindow(params, Shape(params.kernel.size() + 2, kUnknownDim));
  double growth = 1;
  for (int axis = 0; axis < window.rank(); ++axis) {
    growth *= static_cast<double>(RoundUp(window.Extent(axis), window.stride[axis])) /
              static_cast<double>(window.kernel[axis]);
  }
  return growth;
}
constexpr double kWorthwhileGrowth = 8;
constexpr double kLargestGrowth = 4096;

void InferDeconv(InferContext& context) {
  const DeconvolutionParams& reference = context.params<DeconvParams>().reference;
  const Shape data = context.shape("data");
  const Window window = DeconvolutionWindow(reference, data);
  const int64_t inputs = ChannelsPerGroup(data[1], reference.num_group);
  context.ExpectShape("weight", Prepend(reference.num_filter, inputs, reference.kernel));
  InferLayerOutput(context, Prepend(data[0], reference.num_filter, window.output),
                   reference.num_filter);
}

Window PhaseWindow(const Window& window) {
  Window phased = window;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.stride[axis];
    const int64_t positions = CeilDiv(window.pad_begin[axis] + window.output[axis], stride);
    phased.kernel[axis] = CeilDiv(window.Extent(axis), stride);
    phased.output[axis] = std::max(positions, window.input[axis]);
    phased.stride[axis] = phased.dilation[axis] = 1;
    phased.pad_begin[axis] = phased.kernel[axis] - 1;
    phased.pad_end[axis] = phased.output[axis] - window.input[axis];
  }
  return phased;
}

/// Output channels in the order (group, phase, channel of the group).
Tensor PhaseWeights(const Tensor& weights, const Window& window, const Window& phased,
                    int64_t groups) {
  const int64_t phases = NumElements(window.stride);
  const int64_t width = weights.shape()[0] / groups;
  const int64_t inputs = weights.shape()[1];
  const int64_t taps = NumElements(window.kernel);
  const int64_t phased_taps = NumElements(phased.kernel);
  const Shape strides = Strides(window.kernel);
  Tensor result(DType::kInt8, Prepend(groups * phases * width, inputs, phased.kernel));
  const std::span from = weights.values<int8_t>();
  const std::span to = result.values<int8_t>();
  for (int64_t tap = 0; tap < taps; ++tap) {
    int64_t phase = 0;
    int64_t phased_tap = 0;
    for (int axis = 0; axis < window.rank(); ++axis) {
      const int64_t offset = tap / strides[axis] % window.kernel[axis] * window.dilation[axis];
      phase = phase * window.stride[axis] + offset % window.stride[axis];
      phased_tap = (phased_tap + 1) * phased.kernel[axis] - 1 - offset / window.stride[axis];
    }
    for (int64_t output = 0; output < groups * width; ++output) {
      const int64_t row = (output / width * phases + phase) * width + output % width;
      for (int64_t i = 0; i < inputs; ++i) {
        to[(row * inputs + i) * phased_taps + phased_tap] =
            from[(output * inputs + i) * taps + tap];
      }
    }
  }
  return result;
}

/// Copies each output pixel from its position and phase in what the convolution wrote.
class Interleaver {
 public:
  Interleaver(const Window& window, const Layer& layer, size_t element_size)
      : window_(WithThreeAxes(window)),
        positions_(WithThreeAxes(layer.convolution.window).output),
        batch_(layer.convolution.batch),
        groups_(layer.convolution.groups),
        phases_(layer.phases),
        run_bytes_(layer.convolution.output_channels / groups_ / phases_ *
                   static_cast<int64_t>(element_size)) {}

  size_t staged_bytes() const {
    return NumElements(Prepend(batch_, groups_ * phases_, positions_)) * run_bytes_;
  }

  void operator()(const KernelArgs& args, const void* staged) const {
    const Shape& size = window_.output;
    const int64_t row_bytes = size[2] * groups_ * run_bytes_;
    const auto copy_rows = [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) {
        const Place plane = Step({row / size[1] / size[0], 0}, 0, row / size[1] % size[0]);
        CopyRow(static_cast<const std::byte*>(staged), Step(plane, 1, row % size[1]),
                args.out<std::byte>() + row * row_bytes);
      }
    };
    ParallelFor(batch_ * size[0] * size[1], kCodesPerThread / row_bytes, copy_rows);
  }

 private:
  struct Place {
    int64_t position;
    int64_t phase;
  };

  Place Step(Place outer, int axis, int64_t output) const {
    const int64_t stride = window_.stride[axis];
    const int64_t padded = output + window_.pad_begin[axis];
    return {outer.position * positions_[axis] + padded / stride,
            outer.phase * stride + padded % stride};
  }

  void CopyRow(const std::byte* staged, Place row, std::byte* to) const {
    const int64_t group_bytes = phases_ * run_bytes_;
    const int64_t stride = window_.stride[2];
    if (groups_ == 1) {
      // The phases of a position along the row lie side by side, as its outputs do.
      const Place first = Step(row, 2, 0);
      const std::byte* from =
          staged + first.position * group_bytes + row.phase * stride * run_bytes_;
      int64_t skipped = first.phase % stride;
      for (int64_t left = window_.output[2]; left > 0; from += group_bytes, skipped = 0) {
        const int64_t count = std::min(stride - skipped, left);
        to = std::copy_n(from + skipped * run_bytes_, count * run_bytes_, to);
        left -= count;
      }
      return;
    }
    for (int64_t x = 0; x < window_.output[2]; ++x) {
      const Place place = Step(row, 2, x);
      const std::byte* from =
          staged + place.position * groups_ * group_bytes + place.phase * run_bytes_;
      for (int64_t group = 0; group < groups_; ++group, from += group_bytes, to += run_bytes_) {
        // Depthwise layers, as for bilinear upsampling, would spend their time in calls.
        if (run_bytes_ == 1) {
          *to = *from;
        } else {
          std::memcpy(to, from, run_bytes_);
        }
      }
    }
  }

  Window window_;
  Shape positions_;
  int64_t batch_;
  int64_t groups_;
  int64_t phases_;
  int64_t run_bytes_;
};

std::vector<KernelCandidate> PrepareDeconv(const PrepareContext& context) {
  const auto& [reference, output] = context.params<DeconvParams>();
  const Tensor* weights = context.constant("weight");
  OCTAVO_REQUIRE(weights != nullptr, "the weights must be constant");
  OCTAVO_REQUIRE(Growth(reference) <= kLargestGrowth,
                 "the dilation or stride is too large for the kernel");
  const Shape& data = context.shape("data");
  const Window window = DeconvolutionWindow(reference, data);
  const Window phased = PhaseWindow(window);
  const std::shared_ptr<const Tensor> phase_weights = context.weights().Get(
      *weights, Cat("phases", reference.num_group, window.stride, window.dilation),
      [&] { return PhaseWeights(*weights, window, phased, reference.num_group); });
  const Layer layer{
      .convolution = {.window = phased,
                      .batch = data[0],
                      .input_channels = data[1],
                      .output_channels = phase_weights->shape()[0],
                      .groups = reference.num_group,
                      // Whatever is packed from them keeps their entry in the cache alive.
                      .weights = Tensor::View(DType::kInt8, phase_weights->shape(),
                                              phase_weights->data(), phase_weights)},
      .epilogue = reference.epilogue,
      .phases = NumElements(window.stride)};
  return CandidatesFor(context, LayerOutputForm(context, output), [&](const OutputForm& form) {
    const Interleaver interleave(window, layer, SizeOf(form.dtype));
    std::vector<KernelCandidate> candidates = LayerCandidates(context, layer, form);
    for (KernelCandidate& candidate : candidates) {
      candidate = WithSecondStage(std::move(candidate), interleave.staged_bytes(), "interleave",
                                  interleave);
    }
    return candidates;
  });
}

int64_t DeconvMultiplies(const NodeFacts& facts) {
  const Shape& weight = facts.shape("weight");
  const int64_t width = weight[0] / facts.params<DeconvParams>().reference.num_group;
  return CountMultiplies(NumElements(facts.shape("data")),
                         width * Product(weight, 2, Rank(weight)));
}

QuantizeRule DeconvRule(const RuleContext& context) {
  const auto& params = context.params<DeconvolutionParams>();
  if (params.channels_last()) return ChannelsLastRule();
  if (Growth(params) > kWorthwhileGrowth) {
    return QuantizeRule::StayFloat("its dilation or stride leaves too few taps for INT8 to gain");
  }
  const Tensor* weights = context.constant("weight");
  if (weights == nullptr) return LayerRule(context, "quantized_deconvolution", nullptr);
  const Tensor swapped = DeconvolutionForm(params, context.node()).view.ToFilters(*weights);
  QuantizeRule rule = LayerRule(context, "quantized_deconvolution", &swapped);
  rule.weight = swapped;
  return rule;
}

}  // namespace

void RegisterQuantizedDeconvolution(Registry& registry) {
  registry.Add(
      {.name = "quantized_deconvolution",
       .doc =
           "Deconvolution of 8-bit data with constant int8 weights.\n\n"
           "Unlike Deconvolution's, the weight is (num_filter, channels / num_group, kernel...), "
           "so that each output channel can have a range. Otherwise as quantized_conv.",
       .parameters = ParametersOf<DeconvParams>(),
       .inputs = QuantizedLayerSlots(
           {{"data"}, {"weight", SlotKind::kParameter}, {"bias", SlotKind::kParameter}}),
       .has_input =
           [](const Node& node, const std::string& slot) {
             return slot != "bias" || !node.params<DeconvParams>().reference.no_bias;
           },
       .outputs = OutputSlotsOf<DeconvParams>,
       .infer_type =
           [](InferContext& context) {
             const auto& [reference, output] = context.params<DeconvParams>();
             InferLayerTypes(context, output, reference.num_filter);
           },
       .infer = InferDeconv,
       .prepare = PrepareDeconv,
       .multiplies = DeconvMultiplies,
       .reference_op = "Deconvolution",
       .axes = UnlessRangeCouples(LinearAxes),
       .linear =
           [](const NodeFacts& facts) {
             LinearForm form =
                 DeconvolutionForm(facts.params<DeconvParams>().reference, facts.node());
             form.view.inputs_first = false;
             return form;
           },
       .epilogue = StepsOf<DeconvParams, false, false>});
  registry.SetQuantizeRule("Deconvolution", DeconvRule);
}

}  // namespace octavo
