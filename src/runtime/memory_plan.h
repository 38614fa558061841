#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace octavo {

/// Memory that is needed from one step through another.
struct Lifetime {
  size_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
};

struct MemoryPlan {
  /// By lifetime, aligned to 64 bytes.
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Lays the blocks out in one arena, so that no two that live at once overlap.
MemoryPlan PlanMemory(std::span<const Lifetime> lifetimes);

}  // namespace octavo
