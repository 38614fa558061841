#pragma once

#include <cstdint>

namespace octavo {

/// How many threads a parallel loop started here would get: 1 inside another.
int AvailableThreads();

/// Sets this thread's OpenMP team size while it lives. 0 leaves it as it is.
class ThreadScope {
 public:
  explicit ThreadScope(int threads);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  int previous_;
};

/// The fewest items that are worth a thread, if each takes so many simple operations.
int64_t GrainFor(int64_t work_per_item);

using ShareFunction = void (*)(const void* work, int64_t begin, int64_t end, int thread);
void RunShares(int64_t count, int64_t grain, ShareFunction function, const void* work);

/// Splits [0, count) into one run of at least `grain` items for each thread, and calls
/// `work(begin, end, thread)` with thread < AvailableThreads(). Allocates nothing. If shares throw,
/// the exception of the first one reaches the caller.
template <class Work>
void ParallelFor(int64_t count, int64_t grain, const Work& work) {
  RunShares(
      count, grain,
      [](const void* erased, int64_t begin, int64_t end, int thread) {
        (*static_cast<const Work*>(erased))(begin, end, thread);
      },
      &work);
}

}  // namespace octavo
