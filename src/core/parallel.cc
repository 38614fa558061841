#include "core/parallel.h"

#include <xmmintrin.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "core/cpu_limits.h"
#include "core/fork_guard.h"
#include "core/shape.h"
#include "core/thread_pool.h"

namespace octavo {
namespace {

constexpr int64_t kChunksPerThread = 4;

/// 0 outside any ThreadScope.
thread_local int scoped_threads = 0;
thread_local bool inside_loop = false;

/// One call of ParallelFor. Each thread starts on a lane of neighbouring chunks, which it will
/// likely find in its cache from the loop before, and then helps with the other lanes.
class ChunkedLoop final : public SharedTask {
 public:
  ChunkedLoop(int64_t count, int64_t most_chunks, int threads, ChunkFunction function,
              const void* work)
      : function_(function),
        work_(work),
        count_(count),
        num_lanes_(std::min(threads, kMostLanes)),
        lane_chunks_(std::min(most_chunks, threads * kChunksPerThread) / num_lanes_) {
    for (int lane = 0; lane < num_lanes_; ++lane) lanes_[lane].taken = 0;
  }

  void Work(int thread) noexcept override {
    if (thread != 0) {
      _mm_setcsr(float_mode_);
      ForkGuard::Depth() = fork_guards_;
    }
    inside_loop = true;
    for (int i = 0; i < num_lanes_; ++i) {
      const int lane = (thread + i) % num_lanes_;
      const std::atomic_ref taken(lanes_[lane].taken);
      while (taken.load(std::memory_order_relaxed) < lane_chunks_) {
        const int64_t place = taken.fetch_add(1, std::memory_order_relaxed);
        if (place < lane_chunks_) RunChunk(lane * lane_chunks_ + place, thread);
      }
    }
    inside_loop = false;
  }

  void RethrowFailure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr int kMostLanes = 64;

  struct alignas(64) Lane {
    int64_t taken;
  };

  void RunChunk(int64_t chunk, int thread) {
    const int64_t chunks = num_lanes_ * lane_chunks_;
    try {
      function_(work_, count_ * chunk / chunks, count_ * (chunk + 1) / chunks, thread);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (!failure_ || chunk < failed_chunk_) {
        failure_ = std::current_exception();
        failed_chunk_ = chunk;
      }
    }
  }

  ChunkFunction function_;
  const void* work_;
  int64_t count_;
  int num_lanes_;
  unsigned float_mode_ = _mm_getcsr();
  int fork_guards_ = ForkGuard::Depth();
  int64_t lane_chunks_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int64_t failed_chunk_ = 0;
  Lane lanes_[kMostLanes];
};

}  // namespace

int AvailableThreads() {
  if (inside_loop) return 1;
  if (scoped_threads > 0) return scoped_threads;
  // Read once, since callers size their scratch by one answer and loop by the next.
  thread_local const int unscoped_threads = DefaultThreads();
  return unscoped_threads;
}

ThreadScope::ThreadScope(int threads) : previous_(scoped_threads) {
  if (threads > 0) {
    scoped_threads = std::min(threads, kMostThreads);
  } else if (scoped_threads == 0 && !inside_loop) {
    scoped_threads = DefaultThreads();
  }
}

ThreadScope::~ThreadScope() { scoped_threads = previous_; }

int64_t GrainFor(int64_t work_per_item) {
  constexpr int64_t kWorkPerThread = 1 << 14;
  return CeilDiv(kWorkPerThread, std::max<int64_t>(work_per_item, 1));
}

void RunChunks(int64_t count, int64_t grain, ChunkFunction function, const void* work) {
  if (count <= 0) return;
  const int64_t most_chunks = count / std::max<int64_t>(grain, 1);
  if (most_chunks <= 1 || AvailableThreads() == 1) return function(work, 0, count, 0);

  const auto threads = static_cast<int>(std::min<int64_t>(most_chunks, AvailableThreads()));
  ChunkedLoop loop(count, most_chunks, threads, function, work);
  RunWithHelpers(loop, threads - 1);
  loop.RethrowFailure();
}

}  // namespace octavo
