#pragma once

namespace octavo {

/// Work that any number of threads can finish, even one.
class SharedTask {
 public:
  /// Returns when nothing is left to start.
  virtual void Work(int thread) noexcept = 0;

 protected:
  ~SharedTask() = default;
};

/// Works on the task as thread 0, and offers it to at most so many idle threads of the process's
/// one pool, numbered from 1. Then withdraws the offers that were not taken, and waits for the
/// rest.
void RunWithHelpers(SharedTask& task, int helpers);

}  // namespace octavo
