#include "data/sample_order.h"

#include <algorithm>
#include <numeric>

#include "core/check.h"
#include "core/hash.h"

namespace octavo {
namespace {

constexpr int64_t kMaxSamples = int64_t{1} << 28;

}  // namespace

std::vector<int64_t> ChooseSamples(int64_t count, const ReadOptions& options) {
  OCTAVO_REQUIRE(count <= kMaxSamples, count, " samples are past the limit of ", kMaxSamples);
  OCTAVO_REQUIRE(options.batch_size > 0, "the batch size must be positive, not ",
                 options.batch_size);
  OCTAVO_REQUIRE(options.skip >= 0 && options.limit.value_or(0) >= 0,
                 "a number of samples cannot be negative");
  OCTAVO_REQUIRE(options.shard >= 0 && options.shard < options.shards, "there is no shard ",
                 options.shard, " among ", options.shards, "; they count from 0");
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (options.shuffle_seed) {
    // Not std::shuffle, whose result differs between standard libraries.
    for (int64_t last = count - 1; last > 0; --last) {
      const uint64_t random = HashBytes(&last, sizeof(last), *options.shuffle_seed);
      std::swap(order[last], order[random % (last + 1)]);
    }
  }
  const int64_t begin = std::min(options.skip, count);
  const int64_t length = std::min(options.limit.value_or(count), count - begin);
  size_t kept = 0;
  for (int64_t i = 0; i < length; ++i) {
    if (i % options.shards == options.shard) order[kept++] = order[begin + i];
  }
  order.resize(kept);
  return order;
}

}  // namespace octavo
