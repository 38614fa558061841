#include "operator/nn/activation.h"

#include <cmath>
#include <numbers>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/float/pointwise.h"
#include "kernels/onednn/post_ops.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/families.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

using ScalarFunction = std::function<float(float)>;

float SoftRelu(float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); }
float Elu(float x, float alpha) { return x > 0 ? x : alpha * std::expm1(x); }
float Selu(float x) { return 1.0507009873554805F * Elu(x, 1.6732632423543772F); }
float Gelu(float x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<float>); }
float GeluTanh(float x) {
  constexpr float kRootOfTwoOverPi = 0.7978845608028654F;
  return x / 2 * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
}

/// One activation, in each form that it has.
struct Forms {
  ScalarFunction function;
  std::optional<Eltwise> eltwise;
  std::optional<EpilogueStep> step;
};

Forms StepForms(const EpilogueStep& step) {
  if (step.kind == StepKind::kPrelu) return {.step = step};
  return {[step](float x) { return ApplyStep(step, x); }, ToEltwise(step), step};
}

Forms FormsOf(const ActivationParams& params) {
  using enum ActivationParams::Type;
  using enum dnnl::algorithm;
  switch (params.act_type) {
    case kRelu:
      return StepForms({StepKind::kRelu});
    case kSigmoid:
      return StepForms({StepKind::kSigmoid});
    case kTanh:
      return StepForms({StepKind::kTanh});
    case kSwish:
      return StepForms({StepKind::kSwish, params.alpha.value_or(1)});
    case kHardSwish:
      return StepForms({StepKind::kHardSwish, params.alpha.value_or(1.0F / 6), params.beta});
    case kSoftRelu:
      return {SoftRelu, Eltwise{eltwise_soft_relu, 1}};
    case kLogSigmoid:
      return {[](float x) { return -SoftRelu(-x); }, Eltwise{eltwise_soft_relu, -1}};
    case kSoftSign:
      return {[](float x) { return x / (1 + std::abs(x)); }};
    case kMish:
      return {[](float x) { return x * std::tanh(SoftRelu(x)); }, Eltwise{eltwise_mish}};
    case kGelu:
      return {Gelu, Eltwise{eltwise_gelu_erf}};
    case kGeluTanh:
      return {GeluTanh, Eltwise{eltwise_gelu_tanh}};
  }
  return {};
}

Forms FormsOf(const LeakyReluParams& params) {
  using enum LeakyReluParams::Type;
  switch (params.act_type) {
    case kLeaky:
      return StepForms({StepKind::kLeaky, params.slope});
    case kPrelu:
      return StepForms({StepKind::kPrelu});
    case kRrelu:
      return StepForms({StepKind::kLeaky, (params.lower_bound + params.upper_bound) / 2});
    case kElu:
      return {[alpha = params.slope](float x) { return Elu(x, alpha); },
              Eltwise{dnnl::algorithm::eltwise_elu, params.slope}};
    case kSelu:
      return {Selu};
    case kGelu:
      return {Gelu, Eltwise{dnnl::algorithm::eltwise_gelu_erf}};
  }
  return {};
}

Forms FormsOf(const HardSigmoidParams& params) {
  return StepForms({StepKind::kHardSigmoid, params.alpha, params.beta});
}

template <class Params>
std::optional<ScalarForm> ActivationForm(const NodeFacts& facts) {
  Forms forms = FormsOf(facts.params<Params>());
  return ScalarForm{std::move(forms.function), forms.step};
}

KernelCandidate StepCandidate(const EpilogueStep& step, const PrepareContext& context) {
  const bool has_slope = step.kind == StepKind::kPrelu;
  const bool per_channel = has_slope && NumElements(context.shape("gamma")) > 1;
  const Shape& shape = context.shape(0);
  const AxisView view = per_channel
                            ? ViewAlong(shape, std::min(1, Rank(shape) - 1), context.layout(0))
                            : AxisView{.inner = NumElements(shape)};
  return FunctionCandidate("highway:activation", [=](const KernelArgs& args) {
    RunPointwise({.input = args.in<float>(0),
                  .output = args.out<float>(),
                  .outer = view.outer,
                  .channels = view.size,
                  .inner = view.inner,
                  .steps = {&step, 1},
                  .slope = has_slope ? args.in<float>(1) : nullptr});
  });
}

KernelCandidate EltwiseCandidate(const Eltwise& eltwise, int64_t size) {
  const dnnl::memory::desc flat = MemoryDesc({size}, DType::kFloat32);
  return UnaryPrimitiveCandidate(
      dnnl::eltwise_forward::primitive_desc(CpuEngine(), dnnl::prop_kind::forward_inference,
                                            eltwise.algorithm, flat, flat, eltwise.alpha,
                                            eltwise.beta, UserScratchpadAttr()),
      Layout::kPlain);
}

KernelCandidate ScalarCandidate(const ScalarFunction& function, int64_t size) {
  return FunctionCandidate("plain:activation", [=](const KernelArgs& args) {
    ParallelFor(size, GrainFor(8), [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin; i < end; ++i) args.out<float>()[i] = function(args.in<float>(0)[i]);
    });
  });
}

template <class Params>
std::vector<KernelCandidate> PrepareActivation(const PrepareContext& context) {
  const Forms forms = FormsOf(context.params<Params>());
  const int64_t size = NumElements(context.shape(0));
  KernelCandidate candidate = forms.step      ? StepCandidate(*forms.step, context)
                              : forms.eltwise ? EltwiseCandidate(*forms.eltwise, size)
                                              : ScalarCandidate(forms.function, size);
  candidate.in_place_input = 0;
  return {InLayout(std::move(candidate), context.layout(0))};
}

}  // namespace

void ActivationParams::Declare(Fields& fields) {
  fields.Choice("act_type", act_type,
                {"relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid", "mish", "swish",
                 "hard_swish", "gelu", "gelu_tanh"},
                "The function.", /*required=*/true);
  fields.Optional("alpha", alpha, "For swish (by default 1) and hard_swish (1/6).");
  fields.Optional("beta", beta, "For hard_swish.");
}

void LeakyReluParams::Declare(Fields& fields) {
  fields.Choice("act_type", act_type, {"leaky", "prelu", "rrelu", "elu", "selu", "gelu"},
                "The function.");
  fields.Optional("slope", slope, "For leaky and elu.");
  fields.Optional("lower_bound", lower_bound, "For rrelu.");
  fields.Optional("upper_bound", upper_bound, "For rrelu.");
}

void InferLeakyRelu(InferContext& context) {
  InferLikeData(context);
  if (!context.Has("gamma") || context.input("gamma").shape == Shape{1}) return;
  const Shape& data = context.shape("data");
  context.ExpectShape("gamma", {data.empty() ? 1 : data[std::min(1, Rank(data) - 1)]});
}

void HardSigmoidParams::Declare(Fields& fields) {
  fields.Optional("alpha", alpha, "The slope.");
  fields.Optional("beta", beta, "The value at 0.");
}

std::vector<AxisLink> LeakyReluAxes(const NodeFacts& facts) {
  return WithParametersAlong(ElementwiseAxes(facts), facts, std::min(1, Rank(facts.shape(0)) - 1));
}

ScalarFunction ActivationFunction(const ActivationParams& params) {
  return FormsOf(params).function;
}
ScalarFunction ActivationFunction(const LeakyReluParams& params) {
  return FormsOf(params).function;
}

Value ApplyStepAsNode(const Registry& registry, const EpilogueStep& step, const std::string& name,
                      const Value& x, const Value& operand) {
  const std::string alpha = FormatAttribute(step.alpha);
  const std::string beta = FormatAttribute(step.beta);
  const auto apply = [&](const char* op, Attributes attributes) {
    return registry.Apply(op, name, {x}, std::move(attributes));
  };
  switch (step.kind) {
    case StepKind::kAdd:
      return registry.Apply("elemwise_add", name, {x, operand});
    case StepKind::kPrelu:
      return registry.Apply("LeakyReLU", name, {x, operand}, {{"act_type", "prelu"}});
    case StepKind::kClip:
      return apply("clip", {{"a_min", alpha}, {"a_max", beta}});
    case StepKind::kLeaky:
      return apply("LeakyReLU", {{"slope", alpha}});
    case StepKind::kHardSigmoid:
      return apply("hard_sigmoid", {{"alpha", alpha}, {"beta", beta}});
    case StepKind::kSwish:
      return apply("Activation", {{"act_type", "swish"}, {"alpha", alpha}});
    case StepKind::kHardSwish:
      return apply("Activation", {{"act_type", "hard_swish"}, {"alpha", alpha}, {"beta", beta}});
    case StepKind::kLinear:
      if (step.beta == 0) return apply("_mul_scalar", {{"scalar", alpha}});
      return registry.Apply("_plus_scalar", name,
                            {step.alpha == 1 ? x
                                             : registry.Apply("_mul_scalar", name + "_mul", {x},
                                                              {{"scalar", alpha}})},
                            {{"scalar", beta}});
    case StepKind::kScale:
      return {MakeNode(ScaleChannels(registry, name, x, step.factors))};
    case StepKind::kRelu:
    case StepKind::kSigmoid:
    case StepKind::kTanh:
      break;
  }
  return apply("Activation", {{"act_type", FormatEpilogue({step})}});
}

void RegisterActivations(Registry& registry) {
  AddFloatOperator(registry,
                   {.name = "Activation",
                    .doc = "output = f(data)\n\n"
                           "- relu: max(x, 0)\n"
                           "- sigmoid: 1 / (1 + exp(-x))\n"
                           "- tanh: tanh(x)\n"
                           "- softrelu: log(1 + exp(x))\n"
                           "- softsign: x / (1 + abs(x))\n"
                           "- log_sigmoid: log(sigmoid(x))\n"
                           "- mish: x * tanh(softrelu(x))\n"
                           "- swish: x * sigmoid(alpha * x)\n"
                           "- hard_swish: x * clip(alpha * x + beta, 0, 1)\n"
                           "- gelu: x * (1 + erf(x / sqrt(2))) / 2\n"
                           "- gelu_tanh: x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2",
                    .parameters = ParametersOf<ActivationParams>(),
                    .infer = InferLikeData,
                    .prepare = PrepareActivation<ActivationParams>,
                    .axes = ElementwiseAxes,
                    .scalar_function = ActivationForm<ActivationParams>});
  AddFloatOperator(
      registry,
      {.name = "LeakyReLU",
       .doc = "output = data if data > 0, else f(data)\n\n"
              "- leaky: slope * x\n"
              "- prelu: gamma * x, with a gamma for each index of axis 1, or one for all\n"
              "- rrelu: (lower_bound + upper_bound) / 2 * x\n"
              "- elu: slope * (exp(x) - 1)\n"
              "- selu: elu with slope 1.6733, and both sides times 1.0507\n"
              "- gelu: on both sides as in Activation",
       .parameters = ParametersOf<LeakyReluParams>(),
       .inputs = {{"data"}, {"gamma", SlotKind::kParameter}},
       .has_input =
           [](const Node& node, const std::string& slot) {
             return slot == "data" ||
                    node.params<LeakyReluParams>().act_type == LeakyReluParams::Type::kPrelu;
           },
       .infer = InferLeakyRelu,
       .prepare = PrepareActivation<LeakyReluParams>,
       .axes = LeakyReluAxes,
       .scalar_function = ActivationForm<LeakyReluParams>});
  AddFloatOperator(registry, {.name = "hard_sigmoid",
                              .doc = "output = clip(alpha * data + beta, 0, 1)",
                              .parameters = ParametersOf<HardSigmoidParams>(),
                              .infer = InferLikeData,
                              .prepare = PrepareActivation<HardSigmoidParams>,
                              .axes = ElementwiseAxes,
                              .scalar_function = ActivationForm<HardSigmoidParams>});
}

}  // namespace octavo
