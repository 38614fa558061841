#include "runtime/nan_tracker.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/dtype.h"
#include "kernels/codes/convert.h"

namespace octavo {
namespace {

/// Plain kernels are the operator's own arithmetic, whatever that makes of a NaN.
bool MayLoseNans(const Step& step) {
  const std::string& kernel = step.description.kernel;
  return step.description.multiplies > 0 || kernel.starts_with("onednn:") ||
         kernel.starts_with("highway:");
}

bool HoldsNan(DType dtype, const void* data, size_t bytes) {
  if (!IsFloat(dtype)) return false;
  const auto count = static_cast<int64_t>(bytes / SizeOf(dtype));
  if (dtype == DType::kFloat32) return HasNan(static_cast<const float*>(data), count);
  const Tensor values = Tensor::View(dtype, {count}, data).As(DType::kFloat32);
  return HasNan(values.values<float>().data(), count);
}

bool HoldsNan(const Tensor& tensor) {
  return HoldsNan(tensor.dtype(), tensor.data(), tensor.size_bytes());
}

void FillWithNan(Tensor tensor) {
  // With every bit set, a number of any float type is a quiet NaN.
  if (tensor.size() > 0) std::memset(tensor.data(), 0xFF, tensor.size_bytes());
}

}  // namespace

bool InputsNeedNanScan(std::span<const Step> steps, std::span<const Buffer> buffers) {
  std::vector<bool> reached;
  for (const Buffer& buffer : buffers)
    reached.push_back(buffer.input >= 0 && IsFloat(buffer.dtype));
  const auto is_reached = [&](int id) { return id != kNoBuffer && reached[id]; };
  for (const Step& step : steps) {
    if (step.reports_nans || std::ranges::none_of(step.inputs, is_reached)) continue;
    if (MayLoseNans(step)) return true;
    for (const int id : step.outputs) reached[id] = IsFloat(buffers[id].dtype);
  }
  return false;
}

NanTracker::NanTracker(std::span<const Buffer> buffers, std::span<const Tensor> inputs,
                       bool scans_inputs)
    : buffers_(buffers), inputs_(inputs) {
  if (!scans_inputs) return;
  // Inputs have the first buffers.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!HoldsNan(inputs[i])) continue;
    states_.resize(buffers.size());
    states_[i] = State::kHoldsNan;
  }
}

NanTracker::State NanTracker::Worst(const Step& step) const {
  State worst = State::kClean;
  if (states_.empty()) return worst;
  for (const int id : step.inputs) {
    if (id != kNoBuffer) worst = std::max(worst, states_[id]);
  }
  return worst;
}

void NanTracker::Update(const Step& step, const KernelArgs& args, bool saw_nan) {
  states_.resize(buffers_.size());
  State state = saw_nan ? State::kLostNan : Worst(step);
  if (state == State::kLostNan && step.result) spoiled_results_.push_back(step.result_index);
  if (state == State::kHoldsNan) {
    bool kept = false;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const Buffer& output = buffers_[step.outputs[i]];
      if (!output.is_written || !HoldsNan(output.dtype, args.outputs[i], output.bytes)) continue;
      states_[step.outputs[i]] = State::kHoldsNan;
      kept = true;
    }
    if (!kept && MayLoseNans(step)) state = State::kLostNan;
  }
  if (state != State::kLostNan) return;
  for (const int id : step.outputs) states_[id] = state;
}

void NanTracker::Restore(std::span<Tensor> results) const {
  for (const int index : spoiled_results_) {
    Tensor& result = results[index];
    if (!IsFloat(result.dtype())) continue;
    for (const Tensor& input : inputs_) {
      if (!HoldsNan(input)) continue;
      if (input.rank() == 0 || result.rank() == 0 || input.shape()[0] != result.shape()[0]) {
        FillWithNan(result);
        continue;
      }
      for (int64_t i = 0; i < input.shape()[0]; ++i) {
        if (HoldsNan(input.Slice(i, i + 1))) FillWithNan(result.Slice(i, i + 1));
      }
    }
  }
}

}  // namespace octavo
