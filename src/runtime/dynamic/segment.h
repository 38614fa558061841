#pragma once

#include <memory>
#include <vector>

#include "runtime/dynamic/dynamic_plan.h"
#include "runtime/program.h"

namespace octavo {

/// A task's static nodes as a graph of their own, compiled. It takes the task's reads and gives its
/// writes, in their order. Immutable.
class Segment {
 public:
  Segment(const Graph& whole, const DynamicPlan& plan, const Task& task,
          const ScheduleOptions& options, WeightCache& weights);

  const Program& program() const { return *program_; }
  /// The id in the whole graph of a value that the program shows, or -1 for one of its inputs.
  int OriginalOf(const Value& value) const {
    return value.node->op() == nullptr ? -1 : originals_[graph_->IdOf(value)];
  }

 private:
  std::unique_ptr<Graph> graph_;
  std::vector<int> originals_;
  std::unique_ptr<Program> program_;
};

}  // namespace octavo
