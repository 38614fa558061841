#include "support/busy_pool.h"

#include <algorithm>

#include "core/cpu_limits.h"
#include "core/parallel.h"

namespace octavo {

/// No test asks for more, so the pool is no larger.
constexpr int kWidestTest = 70;

BusyPool::BusyPool() : threads_(std::max(kWidestTest, DefaultThreads())), all_held_(threads_) {
  holder_ = std::jthread([this] {
    const ThreadScope scope(threads_);
    // One chunk for each lane would leave the threads beyond the last lane without one.
    ParallelFor(4 * threads_, 1, [this](int64_t /*begin*/, int64_t /*end*/, int /*thread*/) {
      if (!released_.try_wait()) all_held_.count_down();
      released_.wait();
    });
  });
  all_held_.wait();
}

BusyPool::~BusyPool() { released_.count_down(); }

}  // namespace octavo
