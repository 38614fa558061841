#include "runtime/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/shape.h"

namespace octavo {

MemoryPlan PlanMemory(std::span<const Lifetime> lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t block) { return lifetimes[block].first_step; });

  MemoryPlan plan{.offsets = std::vector<size_t>(lifetimes.size())};
  std::map<size_t, size_t> gaps = {{0, SIZE_MAX}};  // From begin to end.
  std::multimap<int, std::pair<size_t, size_t>> live;
  const auto release = [&](size_t begin, size_t end) {
    if (const auto above = gaps.extract(end)) end = above.mapped();
    const auto next = gaps.lower_bound(begin);
    if (next != gaps.begin() && std::prev(next)->second == begin) begin = std::prev(next)->first;
    gaps[begin] = end;
  };
  for (const size_t block : order) {
    const Lifetime& lifetime = lifetimes[block];
    if (lifetime.bytes == 0) continue;
    for (; !live.empty() && live.begin()->first < lifetime.first_step; live.erase(live.begin())) {
      release(live.begin()->second.first, live.begin()->second.second);
    }
    // The lowest gap that fits is the likeliest to be in cache.
    const auto bytes = static_cast<size_t>(RoundUp(static_cast<int64_t>(lifetime.bytes), 64));
    const auto fits = [&](const auto& gap) { return gap.second - gap.first >= bytes; };
    const auto [begin, end] = *std::ranges::find_if(gaps, fits);
    gaps.erase(begin);
    if (begin + bytes < end) gaps[begin + bytes] = end;
    live.insert({lifetime.last_step, {begin, begin + bytes}});
    plan.offsets[block] = begin;
    plan.bytes = std::max(plan.bytes, begin + bytes);
  }
  return plan;
}

}  // namespace octavo
