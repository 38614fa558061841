#include "operator/quantization/pooling/onednn_pooling.h"

#include <memory>
#include <utility>
#include <vector>

#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/codes/convert.h"
#include "operator/nn/float_operator.h"
#include "operator/nn/onednn_kernels.h"
#include "operator/quantization/output_stage.h"

namespace octavo {
namespace {

/// oneDNN pools codes only within one type, and takes padding for the code 0.
std::optional<KernelCandidate> CandidateOnCodes(const PrepareContext& context,
                                                const PoolingParams& params,
                                                const OutputForm& form) {
  const InputEncoding input(context);
  if (form.dtype != input.dtype() || (form.encoding && !input.fixed())) return std::nullopt;
  dnnl::primitive_attr attr = UserScratchpadAttr();
  if (form.encoding && form.params() != input.fixed()->params()) {
    const QuantParams from = input.fixed()->params();
    const QuantParams to = form.params();
    const float ratio = from.scale / to.scale;
    dnnl::post_ops rescale;
    rescale.append_eltwise(dnnl::algorithm::eltwise_linear, ratio,
                           static_cast<float>(to.zero_point - double{ratio} * from.zero_point));
    attr.set_post_ops(rescale);
  }
  const dnnl::pooling_forward::primitive_desc desc =
      DescribePooling(params, context.shape(0), form.dtype, attr);
  if (!desc) return std::nullopt;
  const bool zero_is_code_0 = input.fixed() && input.fixed()->params().zero_point == 0;
  if (desc.get_algorithm() == dnnl::algorithm::pooling_avg_include_padding && !zero_is_code_0) {
    return std::nullopt;
  }
  return UnaryPrimitiveCandidate(desc, Layout::kChannelsLast);
}

/// For each output pixel, what turns the average of a window's data into the node's result.
std::vector<float> AverageFactors(const PoolingParams& params, const Window& window) {
  std::vector<float> factors = {1};
  for (int axis = 0; axis < window.rank(); ++axis) {
    const std::vector<WindowSpan> spans = WindowSpans(window, axis);
    for (const float outer : std::exchange(factors, {})) {
      for (const WindowSpan& span : spans) {
        const int64_t counted =
            params.count_include_pad.value_or(true) ? span.padded_count : span.count;
        const int64_t divisor = params.pool_type == PoolingParams::Type::kSum ? 1 : counted;
        factors.push_back(outer * (static_cast<float>(span.count) / static_cast<float>(divisor)));
      }
    }
  }
  return factors;
}

/// Averages in float32, for what oneDNN cannot do on codes. It writes float32.
class RealAverageKernel final : public Kernel {
 public:
  RealAverageKernel(const PrepareContext& context, const PoolingParams& params,
                    const dnnl::pooling_forward::primitive_desc& desc)
      : primitive_(desc, {{DNNL_ARG_SRC, desc.src_desc()}, {DNNL_ARG_DST, desc.dst_desc()}}),
        input_(context),
        shape_(context.shape(0)),
        count_(NumElements(shape_)),
        real_bytes_(RoundUp(count_ * 4, 64)),
        factors_(AverageFactors(params, PoolingWindow(params, shape_))) {}

  std::string name() const override { return primitive_.name() + "+dequantize"; }
  size_t scratch_bytes() const override { return real_bytes_ + primitive_.scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return primitive_.NewState(); }

  void Run(const KernelArgs& args) const override {
    // In whole steps the sums are exact.
    const QuantParams params = input_.At(args).params();
    auto* steps = reinterpret_cast<float*>(args.scratch);
    DequantizeValues(args.inputs[0], steps, count_, input_.dtype(), {1, params.zero_point});
    primitive_.Run({steps, args.outputs[0]}, args.scratch + real_bytes_, *args.state);
    auto* pixel = args.out<float>();
    const int64_t channels = shape_[1];
    for (int64_t sample = 0; sample < shape_[0]; ++sample) {
      for (const float factor : factors_) {
#pragma omp simd
        for (int64_t c = 0; c < channels; ++c) pixel[c] *= factor * params.scale;
        pixel += channels;
      }
    }
  }

 private:
  Primitive primitive_;
  InputEncoding input_;
  Shape shape_;
  int64_t count_;
  size_t real_bytes_;
  std::vector<float> factors_;
};

}  // namespace

std::optional<KernelCandidate> OneDnnPoolingCandidate(const PrepareContext& context,
                                                      const PoolingParams& params,
                                                      const OutputForm& form) {
  std::optional<KernelCandidate> on_codes = CandidateOnCodes(context, params, form);
  if (on_codes || params.pool_type == PoolingParams::Type::kMax) return on_codes;

  PoolingParams of_data = params;
  of_data.pool_type = PoolingParams::Type::kAvg;
  of_data.count_include_pad = false;
  const dnnl::pooling_forward::primitive_desc desc =
      DescribePooling(of_data, context.shape(0), DType::kFloat32, UserScratchpadAttr());
  if (!desc) return std::nullopt;
  const auto build = [&context, params, desc](const Placement&) {
    return std::make_unique<RealAverageKernel>(context, params, desc);
  };
  KernelCandidate candidate =
      InLayout({.uses_onednn = true, .build = build}, Layout::kChannelsLast);
  if (!Is8Bit(form.dtype)) return candidate;
  const int64_t count = NumElements(context.output_shape());
  const auto encode = [=, input = InputEncoding(context)](const KernelArgs& args, void* staged) {
    QuantizeValues(static_cast<const float*>(staged), args.outputs[0], count, form.dtype,
                   form.encoding.value_or(input.At(args)).params());
  };
  return WithSecondStage(std::move(candidate), count * sizeof(float), "quantize", encode);
}

}  // namespace octavo
