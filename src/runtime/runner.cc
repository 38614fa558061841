#include "runtime/runner.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/fork_guard.h"
#include "core/parallel.h"
#include "core/shape.h"
#include "graph/control_flow.h"
#include "runtime/batch_slices.h"

namespace octavo {
namespace {

std::vector<Tensor> SliceOfEach(std::span<const Tensor> tensors, int64_t first, int64_t count) {
  std::vector<Tensor> slices;
  for (const Tensor& tensor : tensors) {
    slices.push_back(HasBatch(tensor, tensors) ? tensor.Slice(first, first + count) : tensor);
  }
  return slices;
}

Program Compile(const Graph& graph, std::span<const Tensor> inputs, int64_t slice,
                const ScheduleOptions& options, WeightCache& weights) {
  if (slice == 0) return {graph, inputs, options, weights};
  const ThreadScope alone(1);
  return {graph, SliceOfEach(inputs, 0, slice), options, weights};
}

Tensor RoomForBatch(const Tensor& slice, int64_t batch) {
  Shape shape = slice.shape();
  shape[0] = batch;
  return Tensor::Uninitialized(slice.dtype(), std::move(shape));
}

}  // namespace

Runner::Runner(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
               WeightCache& weights)
    : threads_(AvailableThreads()), slice_(0) {
  for (const Tensor& input : inputs) signature_.emplace_back(input.dtype(), input.shape());
  if (!HasDynamicNodes(graph)) {
    if (!options.observable) slice_ = ChooseSliceSize(graph, inputs, threads_);
    try {
      program_.emplace(Compile(graph, inputs, slice_, options, weights));
      return;
    } catch (const Error&) {
      // Asking only now spares every other model a second inference.
      if (!HasOpenShapes(graph, inputs)) throw;
    }
  }
  dynamic_ = std::make_unique<DynamicProgram>(graph, inputs, options, weights);
}

size_t Runner::working_bytes() const {
  return dynamic_ ? dynamic_->arena_bytes() : program_->arena_bytes() * (slice_ > 0 ? threads_ : 1);
}

bool Runner::Fits(std::span<const Tensor> inputs) const {
  const auto same = [](const Tensor& input, const std::pair<DType, Shape>& compiled) {
    return input.dtype() == compiled.first && input.shape() == compiled.second;
  };
  return threads_ == AvailableThreads() && std::ranges::equal(inputs, signature_, same);
}

LayerProfile Runner::DescriptionOf(size_t part) const {
  if (dynamic_) return dynamic_->DescriptionOf(part);
  LayerProfile description = program_->DescriptionOf(part);
  if (slice_ > 0)
    description.multiplies = description.multiplies / slice_ * signature_[0].second[0];
  return description;
}

std::vector<Tensor> Runner::Run(std::span<const Tensor> inputs, const ValueObserver& observer,
                                std::span<double> seconds) {
  if (dynamic_) return dynamic_->Run(inputs, observer, seconds);
  if (slice_ > 0) return RunInSlices(inputs, seconds);
  std::unique_ptr<Workspace> workspace = TakeWorkspace();
  std::vector<Tensor> results = program_->Run(inputs, *workspace, observer, seconds);
  GiveBack(std::move(workspace));
  return results;
}

std::vector<Tensor> Runner::RunInSlices(std::span<const Tensor> inputs, std::span<double> seconds) {
  const int64_t batch = inputs[0].shape()[0];
  std::ranges::fill(seconds, 0);
  std::vector<Tensor> results;
  std::mutex results_mutex;
  // Threads take slices as they become free, so a core that is held up delays only one.
  std::atomic<int64_t> next = 0;
  ParallelFor(threads_, 1, [&](int64_t /*begin*/, int64_t /*end*/, int /*thread*/) {
    if (next >= batch) return;
    const ThreadScope alone(1);
    std::unique_ptr<Workspace> workspace = TakeWorkspace();
    std::vector<double> slice_seconds(seconds.size());
    for (int64_t first = 0; (first = next.fetch_add(slice_)) < batch;) {
      const int64_t repeated = std::max<int64_t>(first + slice_ - batch, 0);
      const std::vector<Tensor> parts = program_->Run(SliceOfEach(inputs, first - repeated, slice_),
                                                      *workspace, nullptr, slice_seconds);
      {
        const std::scoped_lock lock(results_mutex);
        for (size_t i = results.size(); i < parts.size(); ++i) {
          results.push_back(RoomForBatch(parts[i], batch));
        }
        for (size_t i = 0; i < seconds.size(); ++i) seconds[i] += slice_seconds[i] / threads_;
      }
      for (size_t i = 0; i < parts.size(); ++i) {
        const Tensor fresh = parts[i].Slice(repeated, slice_);
        std::memcpy(results[i].Slice(first, batch).data(), fresh.data(), fresh.size_bytes());
      }
    }
    GiveBack(std::move(workspace));
  });
  return results;
}

std::unique_ptr<Workspace> Runner::TakeWorkspace() {
  if (const ForkSafeLock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }
  return program_->NewWorkspace();
}

void Runner::GiveBack(std::unique_ptr<Workspace> workspace) {
  const ForkSafeLock lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace octavo
