#include "kernels/onednn/post_ops.h"

#include "core/check.h"
#include "core/shape.h"

namespace octavo {

Eltwise ToEltwise(const EpilogueStep& step) {
  using enum dnnl::algorithm;
  switch (step.kind) {
    case StepKind::kRelu:
      return {eltwise_relu};
    case StepKind::kClip:
      // oneDNN refuses crossed bounds, which give the upper one.
      return {eltwise_clip, std::min(step.alpha, step.beta), step.beta};
    case StepKind::kLeaky:
      return {eltwise_relu, step.alpha};
    case StepKind::kSigmoid:
      return {eltwise_logistic};
    case StepKind::kTanh:
      return {eltwise_tanh};
    case StepKind::kSwish:
      return {eltwise_swish, step.alpha};
    case StepKind::kHardSigmoid:
      return {eltwise_hardsigmoid, step.alpha, step.beta};
    case StepKind::kHardSwish:
      return {eltwise_hardswish, step.alpha, step.beta};
    case StepKind::kLinear:
      return {eltwise_linear, step.alpha, step.beta};
    case StepKind::kScale:
    case StepKind::kAdd:
    case StepKind::kPrelu:
      break;
  }
  Fail("the step ", Quote(FormatEpilogue({step})), " needs a second input");
}

ChannelArguments AppendEpilogue(const Epilogue& epilogue, const dnnl::memory::desc& channels,
                                dnnl::post_ops& post_ops, const std::function<void()>& append_add) {
  ChannelArguments arguments;
  for (const EpilogueStep& step : epilogue) {
    if (step.kind == StepKind::kAdd) {
      append_add();
    } else if (step.kind == StepKind::kPrelu) {
      constexpr int kChannelAxisMask = 1 << 1;
      arguments.slope = DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops.len()) | DNNL_ARG_WEIGHTS;
      post_ops.append_prelu(kChannelAxisMask);
    } else if (step.kind == StepKind::kScale) {
      arguments.factors.push_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops.len()) | DNNL_ARG_SRC_1);
      post_ops.append_binary(dnnl::algorithm::binary_mul, channels);
    } else {
      const Eltwise eltwise = ToEltwise(step);
      post_ops.append_eltwise(eltwise.algorithm, eltwise.alpha, eltwise.beta);
    }
  }
  return arguments;
}

std::vector<std::vector<float>> ScaleFactors(const Epilogue& epilogue) {
  std::vector<std::vector<float>> factors;
  for (const EpilogueStep& step : epilogue) {
    if (step.kind == StepKind::kScale) factors.push_back(step.factors);
  }
  return factors;
}

dnnl::memory::desc SlopeDesc(int64_t channels, int rank) {
  Shape shape(rank, 1);
  shape[1] = channels;
  return {shape, dnnl::memory::data_type::f32, Strides(shape)};
}

}  // namespace octavo
