#pragma once

#include <cstdint>
#include <optional>

namespace octavo {

/// Which samples of a data set on disk to read, and how.
struct ReadOptions {
  int64_t batch_size = 16;
  /// Reads in a random order that depends only on this seed. Tensor files keep their order, so the
  /// seed only chooses which samples `skip` and `limit` leave.
  std::optional<uint64_t> shuffle_seed;
  /// Leaves out this many samples at the start.
  int64_t skip = 0;
  /// Then stops after this many.
  std::optional<int64_t> limit;
  /// Of those, reads every `shards`-th, starting from number `shard`.
  int64_t shard = 0;
  int64_t shards = 1;
  /// For decoding images. 0 takes every core.
  int threads = 0;
};

}  // namespace octavo
