#pragma once

#include <cstdint>

namespace octavo {

inline constexpr int kMostThreads = 1024;

/// The most threads that a parallel loop started here would use: 1 inside another.
int AvailableThreads();

/// Sets AvailableThreads() for this thread while it lives. 0 keeps the count of an enclosing scope,
/// and without one takes what the process may use now.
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

using ChunkFunction = void (*)(const void* work, int64_t begin, int64_t end, int thread);
void RunChunks(int64_t count, int64_t grain, ChunkFunction function, const void* work);

/// Cuts [0, count) into chunks of at least `grain` items, a few for each thread, and calls
/// `work(begin, end, thread)` for each, in the caller's floating-point mode. Allocates nothing.
///
/// The cuts depend only on the arguments and AvailableThreads(). Which thread gets a chunk is left
/// to chance: one may get them all, so chunks must not wait for each other, and a rounded sum must
/// not be kept by thread. `thread` is below both AvailableThreads() and `count`, and differs among
/// chunks that run at once. If chunks throw, the exception of the first one reaches the caller.
template <class Work>
void ParallelFor(int64_t count, int64_t grain, const Work& work) {
  RunChunks(
      count, grain,
      [](const void* erased, int64_t begin, int64_t end, int thread) {
        (*static_cast<const Work*>(erased))(begin, end, thread);
      },
      &work);
}

}  // namespace octavo
