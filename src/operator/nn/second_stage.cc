#include "operator/nn/second_stage.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/shape.h"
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

KernelCandidate WithActivations(KernelCandidate candidate, const PrepareContext& context,
                                const Epilogue& steps, int channel_axis) {
  if (steps.empty()) return candidate;
  const Shape& shape = context.output_shape();
  const int slope = context.node().FindSlot("slope");
  const int addend = context.node().FindSlot("addend");
  const bool per_channel = slope >= 0 || HasStep(steps, StepKind::kScale);
  const AxisView view = per_channel ? ViewAlong(shape, channel_axis, candidate.output_layouts.at(0))
                                    : AxisView{.inner = NumElements(shape)};
  return WithSecondStage(std::move(candidate), 0, "activation",
                         [=](const KernelArgs& args, void* data) {
                           RunPointwise({.input = static_cast<float*>(data),
                                         .output = static_cast<float*>(data),
                                         .outer = view.outer,
                                         .channels = view.size,
                                         .inner = view.inner,
                                         .steps = steps,
                                         .addend = addend >= 0 ? args.in<float>(addend) : nullptr,
                                         .slope = slope >= 0 ? args.in<float>(slope) : nullptr});
                         });
}

}  // namespace octavo
