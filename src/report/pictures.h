#pragma once

#include <vector>

#include "evaluation/tasks/task.h"
#include "octavo/report.h"

namespace octavo {

/// Holds on to the few samples whose boxes or masks differ most, and draws them.
class WorstSamples {
 public:
  /// The sample must outlive it.
  void Add(const Sample& sample, const TaskResult& actual, const TaskResult& expected);
  /// The worst first.
  std::vector<SamplePicture> Draw(bool blue_first) const;

 private:
  struct Entry {
    double harm = 0;
    Fidelity fidelity;
    const Sample* sample = nullptr;
    TaskResult actual;
    TaskResult expected;
  };
  std::vector<Entry> worst_;
};

}  // namespace octavo
