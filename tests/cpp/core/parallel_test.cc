#include "core/parallel.h"

#include <pmmintrin.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <mutex>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "core/check.h"
#include "core/float_mode.h"
#include "support/busy_pool.h"
#include "support/testing.h"

namespace octavo {
namespace {

using Cuts = std::set<std::pair<int64_t, int64_t>>;

Cuts CutsOf(int64_t count, int64_t grain) {
  Cuts cuts;
  std::mutex mutex;
  ParallelFor(count, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
    const std::scoped_lock lock(mutex);
    cuts.emplace(begin, end);
  });
  return cuts;
}

/// Calls `work(thread)` on so many threads at once.
void OnEachThread(int threads, const std::function<void(int)>& work) {
  const ThreadScope scope(threads);
  std::latch all_here(threads);
  ParallelFor(threads, 1, [&](int64_t /*begin*/, int64_t /*end*/, int thread) {
    all_here.arrive_and_wait();
    work(thread);
  });
}

TEST(Parallel, ManyCallersCoverEachItemOnceAndOwnTheirScratch) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([caller] {
      std::mt19937 random(caller);
      for (int round = 0; round < 300; ++round) {
        const int threads = round == 0 ? 70 : 1 + static_cast<int>(random() % 5);
        const int64_t count = round == 0 ? 5000 : static_cast<int64_t>(random() % 200);
        const int64_t grain = 1 + static_cast<int64_t>(random() % 9);
        const ThreadScope scope(threads);
        std::vector<int> visits(count);
        std::vector<int64_t> items_by_thread(std::min<int64_t>(threads, count));
        ParallelFor(count, grain, [&](int64_t begin, int64_t end, int thread) {
          EXPECT_GE(end - begin, std::min(grain, count));
          const int64_t before = items_by_thread.at(thread);
          if (round % 8 == 0) std::this_thread::yield();
          for (int64_t i = begin; i < end; ++i) ++visits[i];
          items_by_thread[thread] = before + end - begin;
        });
        EXPECT_EQ(visits, std::vector<int>(count, 1));
        EXPECT_EQ(std::reduce(items_by_thread.begin(), items_by_thread.end()), count);
      }
    });
  }
}

TEST(Parallel, TheCallerAloneFinishesTheSameChunks) {
  const ThreadScope scope(3);
  const Cuts with_helpers = CutsOf(1000, 7);
  EXPECT_GT(with_helpers.size(), 3);
  const BusyPool busy;
  EXPECT_EQ(CutsOf(1000, 7), with_helpers);
  ParallelFor(1000, 7, [](int64_t, int64_t, int thread) { EXPECT_EQ(thread, 0); });
}

TEST(Parallel, HelpersComeBackFromSleep) {
  for (int round = 0; round < 20; ++round) {
    std::vector<int> seen(3);
    OnEachThread(3, [&](int thread) { ++seen[thread]; });
    EXPECT_EQ(seen, std::vector<int>(3, 1));
    std::this_thread::sleep_for(std::chrono::microseconds(50 * round));
  }
}

TEST(Parallel, AnInnerLoopStaysOnItsThread) {
  OnEachThread(2, [](int /*thread*/) {
    const ThreadScope wider(4);
    EXPECT_EQ(AvailableThreads(), 1);
    EXPECT_EQ(CutsOf(100, 1), (Cuts{{0, 100}}));
  });
}

TEST(Parallel, HelpersTakeTheCallersFloatMode) {
  const auto flushes = [] { return _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON; };
  {
    const FloatModeScope mode;
    OnEachThread(2, [&](int /*thread*/) { EXPECT_TRUE(flushes()); });
  }
  OnEachThread(2, [&](int /*thread*/) { EXPECT_FALSE(flushes()); });
}

TEST(Parallel, AHelpersErrorReachesTheCaller) {
  const auto fail = [](int thread) { OCTAVO_REQUIRE(thread == 0, "from a helper"); };
  EXPECT_TRUE(FailsWith([&] { OnEachThread(2, fail); }, {"from a helper"}));
}

}  // namespace
}  // namespace octavo
