#pragma once

#include <latch>
#include <thread>

namespace octavo {

/// Holds every thread of the pool while it lives, so that a loop gets no helper.
class BusyPool {
 public:
  BusyPool();
  ~BusyPool();
  BusyPool(const BusyPool&) = delete;
  BusyPool& operator=(const BusyPool&) = delete;

 private:
  int threads_;
  std::latch all_held_;
  std::latch released_{1};
  std::jthread holder_;
};

}  // namespace octavo
