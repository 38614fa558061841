#include "core/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "core/shape.h"

namespace octavo {
namespace {

// libgomp's threads do not survive a fork, and the child would wait for them for ever. Releasing
// them first costs the parent one restart of its team.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

int AvailableThreads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

ThreadScope::ThreadScope(int threads) : previous_(omp_get_max_threads()) {
  if (threads > 0) omp_set_num_threads(threads);
}

ThreadScope::~ThreadScope() { omp_set_num_threads(previous_); }

int64_t GrainFor(int64_t work_per_item) {
  constexpr int64_t kWorkPerThread = 1 << 14;
  return CeilDiv(kWorkPerThread, std::max<int64_t>(work_per_item, 1));
}

void RunShares(int64_t count, int64_t grain, ShareFunction function, const void* work) {
  if (count <= 0) return;
  const int64_t most_shares = count / std::max<int64_t>(grain, 1);
  if (most_shares <= 1 || AvailableThreads() == 1) return function(work, 0, count, 0);

  std::mutex mutex;
  std::exception_ptr failure;
  int failed_thread = 0;
  // Always the whole team: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const int64_t shares = std::min<int64_t>(most_shares, omp_get_num_threads());
    try {
      if (thread < shares) {
        function(work, count * thread / shares, count * (thread + 1) / shares, thread);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!failure || thread < failed_thread) {
        failure = std::current_exception();
        failed_thread = thread;
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace octavo
