#include "runtime/nan_tracker.h"

#include <algorithm>
#include <cstring>

#include "core/dtype.h"
#include "core/shape.h"
#include "graph/axis_roles.h"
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

/// A tensor's bytes as `outer` runs of `length` entries along an axis. With none, it is one entry.
struct EntriesAlong {
  int64_t outer = 1;
  int64_t length = 1;
  size_t entry_bytes;

  EntriesAlong(const Tensor& tensor, std::optional<int> axis) : entry_bytes(tensor.size_bytes()) {
    if (!axis) return;
    outer = Product(tensor.shape(), 0, *axis);
    length = tensor.shape()[*axis];
    entry_bytes /= outer * length;
  }
  size_t Offset(int64_t run, int64_t entry) const { return (run * length + entry) * entry_bytes; }
};

void SpoilSamples(const Tensor& input, std::optional<int> input_axis, Tensor& result,
                  std::optional<int> result_axis) {
  // A range found at run time couples the samples, yet they are most likely still in rows.
  if (!input_axis && !result_axis && input.rank() > 0 && result.rank() > 0 &&
      input.shape()[0] == result.shape()[0]) {
    input_axis = result_axis = 0;
  }
  const EntriesAlong from(input, input_axis);
  const EntriesAlong to(result, result_axis);
  for (int64_t sample = 0; sample < from.length; ++sample) {
    bool found = false;
    for (int64_t run = 0; run < from.outer && !found; ++run) {
      const auto* entry = static_cast<const std::byte*>(input.data()) + from.Offset(run, sample);
      found = HoldsNan(input.dtype(), entry, from.entry_bytes);
    }
    const int64_t first = sample * to.length / from.length;
    const int64_t count = CeilDiv((sample + 1) * to.length, from.length) - first;
    for (int64_t run = 0; run < to.outer && found; ++run) {
      // With every bit set, a number of any float type is a quiet NaN.
      std::memset(static_cast<std::byte*>(result.data()) + to.Offset(run, first), 0xFF,
                  count * to.entry_bytes);
    }
  }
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

NanTracker::NanTracker(std::span<const Buffer> buffers, std::span<const void* const> inputs,
                       bool scans_inputs)
    : buffers_(buffers) {
  if (!scans_inputs) return;
  // Inputs have the first buffers.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!HoldsNan(buffers[i].dtype, inputs[i], buffers[i].bytes)) continue;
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

void RestoreNans(const GraphFacts& facts, const Graph& graph, std::span<const Tensor> inputs,
                 std::span<const int> spoiled, std::span<Tensor> results) {
  const std::vector<AxisRoles> roles = FindAxisRoles(graph, facts);
  for (const int index : spoiled) {
    if (!IsFloat(results[index].dtype()) || results[index].size() == 0) continue;
    const Value& output = graph.outputs()[index].value;
    const std::vector<NodePtr> sources = PostOrder({&output, 1});
    for (size_t i = 0; i < inputs.size(); ++i) {
      const NodePtr& input = graph.inputs()[i];
      if (std::ranges::count(sources, input) == 0 || !HoldsNan(inputs[i])) continue;
      SpoilSamples(inputs[i], roles[graph.IdOf(Value{input})].sample, results[index],
                   roles[graph.IdOf(output)].sample);
    }
  }
}

}  // namespace octavo
