#include "operator/quantization/output_stage.h"

#include <utility>

#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/codes/convert.h"

namespace octavo {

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
