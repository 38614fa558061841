#include "calibration/running.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "core/parallel.h"

namespace octavo {

void ForEachAlone(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  size_t failed_index = count;
  const int64_t workers = std::min<int64_t>(AvailableThreads(), static_cast<int64_t>(count));
  ParallelFor(workers, 1, [&](int64_t /*begin*/, int64_t /*end*/, int /*thread*/) {
    const ThreadScope alone(1);
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

ExecutorOptions SampleOptions(bool observable) {
  ExecutorOptions options;
  options.threads = 1;
  options.observable = observable;
  return options;
}

Tensor PlainCopy(const LiveValue& live) {
  if (live.layout == Layout::kPlain || !LayoutMatters(live.shape)) {
    return Tensor::View(live.dtype, live.shape, live.data).Clone();
  }
  Tensor copy = Tensor::Uninitialized(live.dtype, live.shape);
  ChangeLayout(live.data, live.layout, copy.data(), live.shape, SizeOf(live.dtype));
  return copy;
}

}  // namespace octavo
