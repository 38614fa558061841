#include "runtime/memory_plan.h"

#include <random>

#include "support/testing.h"

namespace octavo {
namespace {

TEST(MemoryPlan, BlocksThatLiveTogetherNeverOverlap) {
  std::mt19937 random(1);
  std::vector<Lifetime> lifetimes;
  for (int i = 0; i < 300; ++i) {
    const auto first = static_cast<int>(random() % 100);
    lifetimes.push_back({1 + random() % 1000, first, first + static_cast<int>(random() % 10)});
  }
  const MemoryPlan plan = PlanMemory(lifetimes);
  for (size_t a = 0; a < lifetimes.size(); ++a) {
    EXPECT_EQ(plan.offsets[a] % 64, 0U);
    EXPECT_LE(plan.offsets[a] + lifetimes[a].bytes, plan.bytes);
    for (size_t b = 0; b < a; ++b) {
      const bool apart_in_time = lifetimes[a].last_step < lifetimes[b].first_step ||
                                 lifetimes[b].last_step < lifetimes[a].first_step;
      ASSERT_TRUE(apart_in_time || plan.offsets[a] + lifetimes[a].bytes <= plan.offsets[b] ||
                  plan.offsets[b] + lifetimes[b].bytes <= plan.offsets[a]);
    }
  }
}

TEST(MemoryPlan, AChainNeedsTwoBlocks) {
  std::vector<Lifetime> lifetimes;
  for (int step = 0; step < 50; ++step) lifetimes.push_back({640, step, step + 1});
  EXPECT_EQ(PlanMemory(lifetimes).bytes, 1280U);
}

}  // namespace
}  // namespace octavo
