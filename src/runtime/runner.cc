#include "runtime/runner.h"

#include <algorithm>
#include <atomic>

#include "core/check.h"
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

size_t SampleBytes(const Tensor& tensor) { return tensor.size_bytes() / tensor.shape()[0]; }

Program Compile(const Graph& graph, std::span<const Tensor> inputs, int64_t slice,
                const ScheduleOptions& options, WeightCache& weights) {
  if (slice == 0) return {graph, inputs, options, weights};
  const ThreadScope alone(1);
  return {graph, SliceOfEach(inputs, 0, slice), options, weights};
}

}  // namespace

/// A workspace and an arena, for one call. Both are dropped if it fails.
class Runner::Lease {
 public:
  explicit Lease(Runner& runner)
      : runner_(runner), arena_(runner.arenas_.Take(runner.program_->arena_bytes())) {
    if (const ForkSafeLock lock(runner.mutex_); !runner.idle_.empty()) {
      workspace_ = std::move(runner.idle_.back());
      runner.idle_.pop_back();
    }
    if (!workspace_) workspace_ = runner.program_->NewWorkspace();
    runner.program_->Bind(arena_->memory, *workspace_);
  }

  Workspace& workspace() { return *workspace_; }

  void GiveBack() {
    runner_.arenas_.GiveBack(std::move(arena_));
    const ForkSafeLock lock(runner_.mutex_);
    runner_.idle_.push_back(std::move(workspace_));
  }

 private:
  Runner& runner_;
  std::unique_ptr<ArenaPool::Arena> arena_;
  std::unique_ptr<Workspace> workspace_;
};

Runner::Runner(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
               WeightCache& weights, ArenaPool& arenas)
    : graph_(graph), arenas_(arenas), threads_(AvailableThreads()), slice_(0) {
  for (const Tensor& input : inputs) signature_.emplace_back(input.dtype(), input.shape());
  if (!HasDynamicNodes(graph)) {
    if (!options.observable) slice_ = ChooseSliceSize(graph, inputs, threads_);
    try {
      program_.emplace(Compile(graph, inputs, slice_, options, weights));
      results_ = program_->results();
      for (Port& result : results_) {
        if (slice_ > 0) result.shape[0] = inputs[0].shape()[0];
      }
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
  if (slice_ == 0) return description;
  for (int64_t* amount : {&description.multiplies, &description.bytes}) {
    *amount = *amount / slice_ * signature_[0].second[0];
  }
  return description;
}

std::vector<Tensor> Runner::Run(std::span<const Tensor> inputs, const ValueObserver& observer,
                                std::span<double> seconds) {
  if (dynamic_) return dynamic_->Run(inputs, observer, seconds);
  std::vector<Tensor> results = Allocate(results_);
  RunProgram(inputs, results, observer, seconds);
  return results;
}

void Runner::CheckResult(size_t index, const Tensor& given, DType dtype, const Shape& shape) const {
  OCTAVO_REQUIRE(given.dtype() == dtype && given.shape() == shape, "the output ",
                 Quote(graph_.outputs()[index].name), " is ", dtype, " ", shape,
                 ", but its buffer is ", given.dtype(), " ", given.shape());
}

void Runner::RunInto(std::span<const Tensor> inputs, std::span<Tensor> results) {
  if (!dynamic_) {
    for (size_t i = 0; i < results.size(); ++i) {
      CheckResult(i, results[i], results_[i].dtype, results_[i].shape);
    }
    return RunProgram(inputs, results, nullptr, {});
  }
  const std::vector<Tensor> found = dynamic_->Run(inputs, nullptr, {});
  for (size_t i = 0; i < found.size(); ++i)
    CheckResult(i, results[i], found[i].dtype(), found[i].shape());
  for (size_t i = 0; i < found.size(); ++i) {
    std::copy_n(static_cast<const std::byte*>(found[i].data()), found[i].size_bytes(),
                static_cast<std::byte*>(results[i].data()));
  }
}

void Runner::RunProgram(std::span<const Tensor> inputs, std::span<Tensor> results,
                        const ValueObserver& observer, std::span<double> seconds) {
  if (slice_ > 0) return RunInSlices(inputs, results, seconds);
  Lease lease(*this);
  lease.workspace().PointAt(inputs, results);
  program_->Run(lease.workspace(), observer, seconds);
  lease.GiveBack();
}

void Runner::PointAtSlice(std::span<const Tensor> inputs, int64_t first,
                          Workspace& workspace) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t offset = HasBatch(inputs[i], inputs) ? first * SampleBytes(inputs[i]) : 0;
    workspace.given[i] = static_cast<const std::byte*>(inputs[i].data()) + offset;
  }
}

void Runner::RunLastSlice(std::span<const Tensor> inputs, int64_t first, Workspace& workspace,
                          std::span<Tensor> results, std::span<double> seconds) const {
  const int64_t batch = inputs[0].shape()[0];
  std::vector<Tensor>& spare = workspace.spare_results;
  workspace.PointAt(inputs, spare);
  PointAtSlice(inputs, batch - slice_, workspace);
  program_->Run(workspace, nullptr, seconds);
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t bytes = SampleBytes(results[i]);
    std::copy_n(static_cast<const std::byte*>(spare[i].data()) + (first + slice_ - batch) * bytes,
                (batch - first) * bytes,
                static_cast<std::byte*>(results[i].data()) + first * bytes);
  }
}

void Runner::RunInSlices(std::span<const Tensor> inputs, std::span<Tensor> results,
                         std::span<double> seconds) {
  const int64_t batch = inputs[0].shape()[0];
  std::ranges::fill(seconds, 0);
  std::mutex seconds_mutex;
  // Threads take slices as they become free, so a core that is held up delays only one.
  std::atomic<int64_t> next = 0;
  ParallelFor(threads_, 1, [&](int64_t /*begin*/, int64_t /*end*/, int /*thread*/) {
    if (next >= batch) return;
    const ThreadScope alone(1);
    Lease lease(*this);
    Workspace& workspace = lease.workspace();
    if (batch % slice_ != 0 && workspace.spare_results.empty()) {
      workspace.spare_results = Allocate(program_->results());
    }
    std::vector<double> slice_seconds(seconds.size());
    for (int64_t first = 0; (first = next.fetch_add(slice_)) < batch;) {
      if (first + slice_ > batch) {
        RunLastSlice(inputs, first, workspace, results, slice_seconds);
      } else {
        PointAtSlice(inputs, first, workspace);
        for (size_t i = 0; i < results.size(); ++i) {
          workspace.results[i] =
              static_cast<std::byte*>(results[i].data()) + first * SampleBytes(results[i]);
        }
        program_->Run(workspace, nullptr, slice_seconds);
      }
      const std::scoped_lock lock(seconds_mutex);
      for (size_t i = 0; i < seconds.size(); ++i) seconds[i] += slice_seconds[i] / threads_;
    }
    lease.GiveBack();
  });
}

}  // namespace octavo
