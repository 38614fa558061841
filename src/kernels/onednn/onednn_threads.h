#pragma once

#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#include "core/parallel.h"

namespace octavo {

/// Runs oneDNN's parallel loops on the pool. oneDNN cuts its work into as many parts as it is told
/// of threads, and each part is run, however many threads turn up.
class OneDnnThreads final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit OneDnnThreads(int threads) : threads_(threads) {}

  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return AvailableThreads() < threads_; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int parts, const std::function<void(int, int)>& run_part) override {
    ParallelFor(parts, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t part = begin; part < end; ++part) run_part(static_cast<int>(part), parts);
    });
  }

 private:
  int threads_;
};

}  // namespace octavo
