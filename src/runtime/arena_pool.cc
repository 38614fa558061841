#include "runtime/arena_pool.h"

#include "core/fork_guard.h"
#include "core/shape.h"

namespace octavo {

std::unique_ptr<ArenaPool::Arena> ArenaPool::Take(size_t bytes) {
  // One huge input must not hold its memory for ever.
  constexpr int kMostIdleCalls = 64;
  std::unique_ptr<Arena> arena;
  if (const ForkSafeLock lock(mutex_); !idle_.empty()) {
    arena = std::move(idle_.back());
    idle_.pop_back();
  }
  const size_t size = arena ? arena->memory.size_bytes() : 0;
  if (size >= bytes) {
    arena->idle_calls = size / 4 > bytes ? arena->idle_calls + 1 : 0;
    if (arena->idle_calls < kMostIdleCalls) return arena;
  }
  arena.reset();
  // Pages that are never touched cost nothing, and spare a slightly larger input a new arena.
  return std::make_unique<Arena>(AllocateArena(bytes + bytes / 4));
}

void ArenaPool::GiveBack(std::unique_ptr<Arena> arena) {
  const ForkSafeLock lock(mutex_);
  idle_.push_back(std::move(arena));
}

Tensor AllocateArena(size_t bytes) {
  return Tensor::Uninitialized(DType::kUInt64, {CeilDiv(static_cast<int64_t>(bytes), 8)});
}

}  // namespace octavo
