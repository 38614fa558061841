#include "operator/quantization/output_stage.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/codes/convert.h"
#include "kernels/float/pointwise.h"
#include "operator/nn/float_operator.h"

namespace octavo {
namespace {

class TwoStageKernel final : public Kernel {
 public:
  /// With no `staged_bytes`, the first stage writes output 0 itself.
  TwoStageKernel(std::unique_ptr<Kernel> first, size_t staged_bytes, std::string suffix,
                 SecondStage second)
      : first_(std::move(first)),
        staged_bytes_(RoundUp(static_cast<int64_t>(staged_bytes), 64)),
        suffix_(std::move(suffix)),
        second_(std::move(second)) {}

  std::string name() const override { return first_->name() + suffix_; }
  size_t scratch_bytes() const override { return staged_bytes_ + first_->scratch_bytes(); }
  std::unique_ptr<KernelState> NewState() const override { return first_->NewState(); }

  void Run(const KernelArgs& args) const override {
    std::array<void*, 3> outputs{};
    std::ranges::copy(args.outputs, outputs.begin());
    if (staged_bytes_ > 0) outputs[0] = args.scratch;
    first_->Run({.inputs = args.inputs,
                 .outputs = std::span(outputs).first(args.outputs.size()),
                 .scratch = args.scratch + staged_bytes_,
                 .state = args.state});
    second_(args, outputs[0]);
  }

 private:
  std::unique_ptr<Kernel> first_;
  size_t staged_bytes_;
  std::string suffix_;
  SecondStage second_;
};

}  // namespace

KernelCandidate WithSecondStage(KernelCandidate candidate, size_t staged_bytes,
                                const std::string& name, SecondStage second) {
  if (staged_bytes > 0) candidate.in_place_input = -1;
  candidate.writes_strided = false;
  candidate.joined_inputs = 0;
  candidate.build = [=, first = std::move(candidate.build),
                     second = std::move(second)](const Placement& placement) {
    return std::make_unique<TwoStageKernel>(first(placement), staged_bytes,
                                            name.empty() ? "" : "+" + name, second);
  };
  return candidate;
}

QuantParams SettleRange(const OutputForm& form, const float* values, int64_t count,
                        const KernelArgs& args) {
  if (form.encoding) return form.params();
  const Range range = StatedRange(FindExtremes(values, count), form.dtype);
  WriteRange(args, range);
  return ToQuantParams(range, form.dtype);
}

std::vector<KernelCandidate> EncodedFromFloat(std::vector<KernelCandidate> candidates,
                                              int64_t count, const OutputForm& form) {
  if (form.dtype == DType::kFloat32) return candidates;
  const auto encode = [=](const KernelArgs& args, void* staged) {
    const auto* values = static_cast<const float*>(staged);
    QuantizeValues(values, args.outputs[0], count, form.dtype,
                   SettleRange(form, values, count, args));
  };
  for (KernelCandidate& candidate : candidates) {
    candidate = WithSecondStage(std::move(candidate), count * sizeof(float),
                                form.encoding ? "quantize" : "find_range", encode);
  }
  return candidates;
}

KernelCandidate WithActivations(KernelCandidate candidate, const PrepareContext& context,
                                const Epilogue& steps, int channel_axis) {
  if (steps.empty()) return candidate;
  const Shape& shape = context.output_shape();
  const int slope = context.node().FindSlot("slope");
  const AxisView view = slope >= 0 ? ViewAlong(shape, channel_axis, candidate.output_layouts.at(0))
                                   : AxisView{.inner = NumElements(shape)};
  return WithSecondStage(std::move(candidate), 0, "activation",
                         [=](const KernelArgs& args, void* data) {
                           RunPointwise({.input = static_cast<float*>(data),
                                         .output = static_cast<float*>(data),
                                         .outer = view.outer,
                                         .channels = view.size,
                                         .inner = view.inner,
                                         .steps = steps,
                                         .slope = slope >= 0 ? args.in<float>(slope) : nullptr});
                         });
}

std::vector<KernelCandidate> CandidatesFor(
    const PrepareContext& context, const OutputForm& form,
    const std::function<std::vector<KernelCandidate>(const OutputForm&)>& direct) {
  const int64_t count = NumElements(context.output_shape());
  if (count == 0) return {EmptyOutputCandidate()};
  if (form.encoding || !Is8Bit(form.dtype)) return direct(form);
  return EncodedFromFloat(direct({DType::kFloat32}), count, form);
}

KernelCandidate EmptyOutputCandidate() {
  return FunctionCandidate("plain:empty", [](const KernelArgs& args) { WriteRange(args, {}); });
}

KernelCandidate PassingRangeOn(KernelCandidate candidate, const InputEncoding& input) {
  if (input.fixed()) return candidate;
  return WithSecondStage(
      std::move(candidate), 0, "",
      [input](const KernelArgs& args, void* /*data*/) { WriteRange(args, input.At(args).range); });
}

}  // namespace octavo
