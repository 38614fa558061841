#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

/// The working memory that no call is using. All the programs of a session share it, so that a new
/// input size finds its pages mapped and in cache. Safe to call from many threads.
class ArenaPool {
 public:
  struct Arena {
    Tensor memory;
    /// How many calls in a row have needed only a small part of it.
    int idle_calls = 0;
  };

  std::unique_ptr<Arena> Take(size_t bytes);
  void GiveBack(std::unique_ptr<Arena> arena);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Arena>> idle_;
};

Tensor AllocateArena(size_t bytes);

}  // namespace octavo
