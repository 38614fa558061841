#include "operator/nn/batch_norm.h"

#include <cmath>

#include "core/check.h"
#include "core/shape.h"
#include "graph/properties.h"
#include "kernels/float/pointwise.h"
#include "operator/nn/convolution.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

enum BatchNormSlot : uint8_t { kData, kGamma, kBeta, kMean, kVariance, kSlope };

class BatchNormKernel : public Kernel {
 public:
  BatchNormKernel(const PrepareContext& context, AxisView view)
      : params_(context.params<BatchNormParams>()), epilogue_(params_.epilogue), view_(view) {
    for (const int slot : {kGamma, kBeta, kMean, kVariance}) {
      if (context.constant(slot) == nullptr) return;
    }
    const auto values = [&](int slot) { return context.constant(slot)->values<float>(); };
    fixed_ = BatchNormScaleShift(params_, values(kGamma), values(kBeta), values(kMean),
                                 values(kVariance));
  }

  std::string name() const override { return "highway:batch_norm"; }
  size_t scratch_bytes() const override { return fixed_ ? 0 : 2 * view_.size * sizeof(float); }

  void Run(const KernelArgs& args) const override {
    auto* scratch = reinterpret_cast<float*>(args.scratch);
    if (!fixed_) FindScaleShift(args, scratch, scratch + view_.size);
    RunPointwise({.input = args.in<float>(kData),
                  .output = args.out<float>(),
                  .outer = view_.outer,
                  .channels = view_.size,
                  .inner = view_.inner,
                  .scale = fixed_ ? fixed_->scale.data() : scratch,
                  .shift = fixed_ ? fixed_->shift.data() : scratch + view_.size,
                  .steps = epilogue_,
                  .slope = args.inputs.size() > kSlope ? args.in<float>(kSlope) : nullptr});
    for (int64_t c = 0; params_.output_mean_var && c < view_.size; ++c) {
      args.out<float>(1)[c] = args.in<float>(kMean)[c];
      args.out<float>(2)[c] =
          static_cast<float>(1 / std::sqrt(args.in<float>(kVariance)[c] + params_.eps));
    }
  }

 private:
  void FindScaleShift(const KernelArgs& args, float* scale, float* shift) const {
    for (int64_t c = 0; c < view_.size; ++c) {
      const ChannelScaleShift channel =
          BatchNormChannel(params_, args.in<float>(kGamma)[c], args.in<float>(kBeta)[c],
                           args.in<float>(kMean)[c], args.in<float>(kVariance)[c]);
      scale[c] = static_cast<float>(channel.scale);
      shift[c] = static_cast<float>(channel.shift);
    }
  }

  BatchNormParams params_;
  Epilogue epilogue_;
  AxisView view_;
  /// Set if the parameters are constants.
  std::optional<ScaleShift> fixed_;
};

std::vector<KernelCandidate> PrepareBatchNorm(const PrepareContext& context) {
  const Shape& shape = context.shape(kData);
  const int axis = NormalizeAxis(context.params<BatchNormParams>().axis, Rank(shape));
  const Layout layout = axis == 1 ? context.layout(kData) : Layout::kPlain;
  const AxisView view = ViewAlong(shape, axis, layout);
  return {InLayout({.in_place_input = kData,
                    .build = [&context, view](const Placement&) -> std::unique_ptr<Kernel> {
                      return std::make_unique<BatchNormKernel>(context, view);
                    }},
                   layout)};
}

}  // namespace

void BatchNormParams::Declare(Fields& fields) {
  fields.Optional("eps", eps, "Added to the variance.");
  fields.Optional("fix_gamma", fix_gamma, "Takes gamma to be 1, whatever it holds.");
  fields.Optional("axis", axis, "The axis of the channels.");
  fields.Optional("output_mean_var", output_mean_var,
                  "Also gives moving_mean and, as `var`, 1 / sqrt(moving_var + eps).");
  DeclareEpilogue(fields, epilogue);
  fields.Ignored({"momentum", "use_global_stats", "cudnn_off", "ndev", "key"});
}

void BatchNormParams::Check() const { CheckActivationEpilogue(epilogue); }

void InferBatchNorm(const BatchNormParams& params, InferContext& context) {
  const Shape data = context.shape(kData);
  Shape channels = {data[NormalizeAxis(params.axis, Rank(data))]};
  for (const int slot : {kGamma, kBeta, kMean, kVariance}) {
    context.ExpectShape(slot, channels);
    channels = context.shape(slot);
  }
  InferLayerOutput(context, data, channels[0]);
}

std::vector<AxisLink> BatchNormAxes(const BatchNormParams& params, const NodeFacts& facts) {
  if (params.output_mean_var) return {};
  if (HasStep(params.epilogue, StepKind::kScale)) return AxesBeside(facts, {params.axis});
  return WithParametersAlong(ElementwiseAxes(facts), facts, params.axis);
}

NodeSpec ScaleChannels(const Registry& registry, const std::string& name, const Value& data,
                       const std::vector<float>& factors, int axis) {
  const Shape shape = {std::ssize(factors)};
  const Value zeros = MakeConstant(name + "_zeros", Tensor(DType::kFloat32, shape));
  const Value ones = MakeConstant(name + "_ones", Tensor(shape, std::vector(factors.size(), 1.0F)));
  return {.op = &registry.Get("BatchNorm"),
          .name = name,
          .attributes = {{"eps", "0"}, {"fix_gamma", "False"}, {"axis", Cat(axis)}},
          .inputs = {data, MakeConstant(name + "_factors", Tensor(shape, factors)), zeros, zeros,
                     ones}};
}

ChannelScaleShift BatchNormChannel(const BatchNormParams& params, float gamma, float beta,
                                   float mean, float variance) {
  const double scale = (params.fix_gamma ? 1.0 : gamma) / std::sqrt(variance + params.eps);
  return {scale, beta - scale * mean};
}

ScaleShift BatchNormScaleShift(const BatchNormParams& params, std::span<const float> gamma,
                               std::span<const float> beta, std::span<const float> mean,
                               std::span<const float> variance) {
  const size_t channels = gamma.size();
  OCTAVO_REQUIRE(beta.size() == channels && mean.size() == channels && variance.size() == channels,
                 "gamma, beta, moving_mean and moving_var differ in size");
  ScaleShift result;
  for (size_t c = 0; c < channels; ++c) {
    const auto [scale, shift] = BatchNormChannel(params, gamma[c], beta[c], mean[c], variance[c]);
    result.scale.push_back(static_cast<float>(scale));
    result.shift.push_back(static_cast<float>(shift));
  }
  return result;
}

void RegisterBatchNorm(Registry& registry) {
  AddFloatOperator(
      registry, {.name = "BatchNorm",
                 .aliases = {"BatchNorm_v1", "CuDNNBatchNorm", "_contrib_SyncBatchNorm"},
                 .doc = "output = (data - moving_mean) * gamma / sqrt(moving_var + eps) + beta\n\n"
                        "It always uses the stored statistics.",
                 .parameters = ParametersOf<BatchNormParams>(),
                 .inputs = {{"data"},
                            {"gamma", SlotKind::kParameter},
                            {"beta", SlotKind::kParameter},
                            {"moving_mean", SlotKind::kAuxiliary},
                            {"moving_var", SlotKind::kAuxiliary},
                            {"slope", SlotKind::kParameter}},
                 .has_input =
                     [](const Node& node, const std::string& slot) {
                       return LayerHasInput(true, node.params<BatchNormParams>().epilogue, slot);
                     },
                 .outputs = [](const Node& node) -> std::vector<std::string> {
                   if (!node.params<BatchNormParams>().output_mean_var) return {"output"};
                   return {"output", "mean", "var"};
                 },
                 .infer =
                     [](InferContext& context) {
                       InferBatchNorm(context.params<BatchNormParams>(), context);
                       for (int output = 1; output < context.num_outputs(); ++output) {
                         context.SetShape(output, context.shape(kVariance));
                       }
                     },
                 .prepare = PrepareBatchNorm,
                 .axes =
                     [](const NodeFacts& facts) {
                       return BatchNormAxes(facts.params<BatchNormParams>(), facts);
                     },
                 .decompose = WithoutEpilogue,
                 .epilogue = StepsOf<BatchNormParams, false>,
                 .shape_rule = ShapeRule::kLikeData});
}

}  // namespace octavo
