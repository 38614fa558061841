#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/dynamic/dynamic_plan.h"
#include "runtime/executor.h"
#include "runtime/schedule.h"

namespace octavo {

class Segment;

/// Runs a graph with control flow, or with shapes that depend on data, at one set of input shapes
/// and one thread count. A segment is compiled when it first runs. Safe to call from many threads.
class DynamicProgram {
 public:
  /// The graph and the weights must outlive it.
  DynamicProgram(const Graph& graph, std::span<const Tensor> inputs, const ScheduleOptions& options,
                 WeightCache& weights);
  ~DynamicProgram();
  DynamicProgram(const DynamicProgram&) = delete;
  DynamicProgram& operator=(const DynamicProgram&) = delete;

  /// The observer sees a value each time that it is computed. `seconds` is empty, or has an entry
  /// for each step to hold its time over all iterations.
  std::vector<Tensor> Run(std::span<const Tensor> inputs, const ValueObserver& observer,
                          std::span<double> seconds);

  // These cover what has run so far.
  size_t num_parts() const;
  LayerProfile DescriptionOf(size_t step) const;
  size_t arena_bytes() const;

 private:
  class Interpreter;

  /// What all calls share of one task.
  struct SharedTask {
    std::shared_ptr<const Segment> segment;
    /// Its place in `steps_`, once it has one.
    int first_step = -1;
  };

  SharedTask Compile(const Task& task);
  int Register(const Task& task, LayerProfile description);

  const Graph& graph_;
  ScheduleOptions options_;
  WeightCache& weights_;
  const DynamicPlan plan_;
  /// Held while compiling, so that calls that need no new segment do not wait.
  mutable std::mutex compile_mutex_;
  std::vector<SharedTask> tasks_;
  std::vector<LayerProfile> steps_;
  size_t arena_bytes_ = 0;
  std::mutex idle_mutex_;
  std::vector<std::unique_ptr<Interpreter>> idle_;
};

}  // namespace octavo
