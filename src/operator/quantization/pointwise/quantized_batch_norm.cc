#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <numeric>

#include "core/check.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "graph/registry.h"
#include "kernels/codes/channel_affine.h"
#include "kernels/codes/codes.h"
#include "kernels/onednn/onednn_convolution.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/convolution.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"
#include "operator/quantization/families.h"
#include "operator/quantization/linear/layer.h"
#include "operator/quantization/output_stage.h"
#include "operator/quantization/rules.h"

namespace octavo {
namespace {

using NormParams = QuantizedParams<BatchNormParams>;
enum NormSlot : uint8_t { kData, kGamma, kBeta, kMean, kVariance, kSlope };

/// Each channel's map from the source's steps to the output's: made once if all is constant, and
/// otherwise in each call.
class Coefficients {
 public:
  /// With `raw`, the map takes bytes to codes, zero points included.
  Coefficients(const PrepareContext& context, const OutputForm& form, bool raw)
      : params_(context.params<NormParams>().reference),
        input_(context),
        output_(form.params()),
        channels_(context.shape(kGamma)[0]),
        raw_(raw) {
    std::array<const void*, kSlope> constants{};
    for (const int slot : {kGamma, kBeta, kMean, kVariance}) {
      if (context.constant(slot) == nullptr || !input_.fixed()) return;
      constants[slot] = context.constant(slot)->data();
    }
    fixed_.resize(2 * channels_);
    Compute({.inputs = constants}, fixed_.data());
  }

  const InputEncoding& input() const { return input_; }
  size_t scratch_bytes() const { return fixed_.empty() ? RoundUp(2 * channels_ * 4, 64) : 0; }
  /// The multipliers, then the offsets.
  const float* At(const KernelArgs& args) const {
    if (!fixed_.empty()) return fixed_.data();
    return Compute(args, reinterpret_cast<float*>(args.scratch));
  }

 private:
  const float* Compute(const KernelArgs& args, float* values) const {
    const QuantParams source = input_.At(args).params();
    const int32_t source_zero = raw_ ? Unsigned(source.zero_point, input_.dtype()) : 0;
    const int32_t output_zero = raw_ ? output_.zero_point : 0;
    for (int64_t c = 0; c < channels_; ++c) {
      const auto [scale, shift] =
          BatchNormChannel(params_, args.in<float>(kGamma)[c], args.in<float>(kBeta)[c],
                           args.in<float>(kMean)[c], args.in<float>(kVariance)[c]);
      values[c] = static_cast<float>(scale * source.scale / output_.scale);
      values[channels_ + c] =
          static_cast<float>(shift / output_.scale + output_zero - double{values[c]} * source_zero);
    }
    return values;
  }

  BatchNormParams params_;
  InputEncoding input_;
  QuantParams output_;
  int64_t channels_;
  bool raw_;
  std::vector<float> fixed_;
};

/// oneDNN's own INT8 batch norm takes neither uint8 nor a change of type, and is half as fast as a
/// depthwise 1x1 convolution with weights of 1.
class OneDnnNormKernel final : public Kernel {
 public:
  OneDnnNormKernel(const PrepareContext& context, const OutputForm& form, AxisView view, bool relu)
      : coefficients_(context, form, /*raw=*/true), channels_(view.size) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    // oneDNN shares out whole rows among its threads.
    const int64_t height = std::gcd(view.outer, int64_t{16});
    convolution_ = OneDnnConvolution::Create(
        {.window = PointwiseWindow(height, view.outer / height),
         .input_channels = channels_,
         .output_channels = channels_,
         .groups = channels_,
         .weights = Tensor({channels_, 1, 1, 1}, std::vector<int8_t>(channels_, 1)),
         .source_type = context.dtype(kData),
         .output_type = form.dtype,
         .formula = {.low = relu ? static_cast<float>(form.params().zero_point) : -kInfinity,
                     .high = kInfinity}},
        {}, context.weights());
  }

  std::string name() const override { return convolution_->name(); }
  size_t scratch_bytes() const override {
    return coefficients_.scratch_bytes() + convolution_->scratch_bytes();
  }
  std::unique_ptr<KernelState> NewState() const override { return convolution_->NewState(); }

  void Run(const KernelArgs& args) const override {
    const float* values = coefficients_.At(args);
    convolution_->Run({.source = args.inputs[kData],
                       .multiplier = values,
                       .bias = values + channels_,
                       .output = args.outputs[0]},
                      args.scratch + coefficients_.scratch_bytes(), *args.state);
  }

 private:
  Coefficients coefficients_;
  int64_t channels_;
  std::unique_ptr<const OneDnnConvolution> convolution_;
};

bool IsOnly(const Epilogue& epilogue, StepKind kind) {
  return epilogue.size() == 1 && epilogue[0].kind == kind;
}

/// A swish or a hard swish, and perhaps a scale.
bool IsScaledSwish(const Epilogue& epilogue) {
  return CountOriginalSteps(epilogue) == 1 &&
         (epilogue[0].kind == StepKind::kSwish || epilogue[0].kind == StepKind::kHardSwish);
}

/// `epilogue` is at most one ReLU, leaky ReLU, PReLU or scaled swish.
KernelCandidate HighwayNormCandidate(const PrepareContext& context, const OutputForm& form,
                                     int axis, const Epilogue& epilogue) {
  const Layout layout = axis == 1 ? context.layout(kData) : Layout::kPlain;
  const AxisView view = ViewAlong(context.shape(kData), axis, layout);
  const bool swishes = IsScaledSwish(epilogue);
  // A swish needs real numbers, so the output's scale comes after it.
  const Coefficients coefficients(context, swishes ? OutputForm{DType::kFloat32} : form,
                                  /*raw=*/false);
  std::vector<float> gains = ProductOfScales(epilogue, view.size);
  for (float& gain : gains) gain /= form.params().scale;
  std::vector<float> leaks;
  if (IsOnly(epilogue, StepKind::kLeaky)) leaks.assign(view.size, epilogue[0].alpha);
  const auto run = [=](const KernelArgs& args) {
    const float* values = coefficients.At(args);
    const float* slope = leaks.empty() ? nullptr : leaks.data();
    ApplyChannelAffine(
        {.outer = view.outer,
         .channels = view.size,
         .inner = view.inner,
         .multiplier = values,
         .offset = values + view.size,
         .slope = IsOnly(epilogue, StepKind::kPrelu) ? args.in<float>(kSlope) : slope,
         .swish = swishes ? epilogue.data() : nullptr,
         .gain = gains.data(),
         .relu = IsOnly(epilogue, StepKind::kRelu),
         .source_type = coefficients.input().dtype(),
         .source_zero_point = coefficients.input().At(args).params().zero_point,
         .output_type = form.dtype,
         .output_zero_point = form.params().zero_point},
        args.inputs[kData], args.outputs[0]);
  };
  KernelCandidate candidate =
      FunctionCandidate("highway:batch_norm", run, coefficients.scratch_bytes());
  if (Is8Bit(form.dtype)) candidate.in_place_input = kData;
  return InLayout(std::move(candidate), layout);
}

/// `epilogue` is at most one ReLU. The channels must be able to lie last.
KernelCandidate OneDnnNormCandidate(const PrepareContext& context, const OutputForm& form, int axis,
                                    const Epilogue& epilogue) {
  const Layout layout = axis == 1 ? Layout::kChannelsLast : Layout::kPlain;
  const AxisView view = ViewAlong(context.shape(kData), axis, layout);
  return InLayout({.uses_onednn = true,
                   .build =
                       [&context, form, view, relu = !epilogue.empty()](const Placement&) {
                         return std::make_unique<OneDnnNormKernel>(context, form, view, relu);
                       }},
                  layout);
}

std::vector<KernelCandidate> PrepareNorm(const PrepareContext& context) {
  const auto& [reference, output] = context.params<NormParams>();
  const Shape& shape = context.shape(kData);
  const int axis = NormalizeAxis(reference.axis, Rank(shape));
  const Epilogue& epilogue = reference.epilogue;
  const bool only_relu = epilogue.empty() || IsOnly(epilogue, StepKind::kRelu);
  const bool only_leaks = IsOnly(epilogue, StepKind::kLeaky) || IsOnly(epilogue, StepKind::kPrelu);
  return CandidatesFor(context, output.Form(context.dtype(kData)), [&](const OutputForm& form) {
    const auto candidate = [&](const auto& make, bool takes_epilogue) {
      if (takes_epilogue) return make(context, form, axis, epilogue);
      KernelCandidate real =
          WithActivations(make(context, {DType::kFloat32}, axis, {}), context, epilogue, axis);
      return EncodedFromFloat({std::move(real)}, NumElements(shape), form).front();
    };
    std::vector candidates = {
        candidate(HighwayNormCandidate, only_relu || only_leaks || IsScaledSwish(epilogue))};
    if (axis == 1 || axis == Rank(shape) - 1)
      candidates.push_back(candidate(OneDnnNormCandidate, only_relu));
    return candidates;
  });
}

void InferNormTypes(InferContext& context) {
  const auto& [reference, output] = context.params<NormParams>();
  OCTAVO_REQUIRE(!reference.output_mean_var, "output_mean_var must be false");
  for (int slot = kGamma; slot < context.node().SlotIndex("min_data"); ++slot) {
    context.ExpectType(slot, DType::kFloat32);
  }
  SetOutputForm(context, output.Form(ExpectCodes(context).dtype()));
}

QuantizeRule NormRule(const RuleContext& context) {
  if (context.params<BatchNormParams>().output_mean_var) {
    return QuantizeRule::StayFloat("it also outputs its statistics");
  }
  return UnaryRule(context, "quantized_batch_norm");
}

}  // namespace

void RegisterQuantizedBatchNorm(Registry& registry) {
  registry.Add(
      {.name = "quantized_batch_norm",
       .doc =
           "BatchNorm of 8-bit data, with float32 parameters. `epilogue=\"relu\"` adds a ReLU.\n\n"
           "By default the output has the input's type and finds its range in each run.",
       .parameters = ParametersOf<NormParams>(),
       .inputs = WithRangeSlots({{"data"},
                                 {"gamma", SlotKind::kParameter},
                                 {"beta", SlotKind::kParameter},
                                 {"moving_mean", SlotKind::kAuxiliary},
                                 {"moving_var", SlotKind::kAuxiliary},
                                 {"slope", SlotKind::kParameter}},
                                {"data"}),
       .has_input =
           [](const Node& node, const std::string& slot) {
             return LayerHasInput(true, node.params<NormParams>().reference.epilogue, slot);
           },
       .outputs = OutputSlotsOf<NormParams>,
       .infer_type = InferNormTypes,
       .infer =
           [](InferContext& context) {
             InferBatchNorm(context.params<NormParams>().reference, context);
           },
       .prepare = PrepareNorm,
       .reference_op = "BatchNorm",
       .axes = UnlessRangeCouples([](const NodeFacts& facts) {
         return BatchNormAxes(facts.params<NormParams>().reference, facts);
       }),
       .epilogue = StepsOf<NormParams, false>,
       .shape_rule = ShapeRule::kLikeData});
  registry.SetQuantizeRule("BatchNorm", NormRule);
}

}  // namespace octavo
