#include "runtime/dynamic/room_pool.h"

#include <algorithm>
#include <utility>

#include "core/shape.h"

namespace octavo {
namespace {

/// The allocator reuses smaller ones by itself.
constexpr int64_t kSmallestKeptRoom = 128 << 10;

thread_local RoomPool* current_pool = nullptr;

}  // namespace

RoomPool::Scope::Scope(RoomPool& pool) : outer_(std::exchange(current_pool, &pool)) {}
RoomPool::Scope::~Scope() { current_pool = outer_; }

std::shared_ptr<Tensor> RoomPool::Take(int64_t bytes) {
  const int64_t words = CeilDiv(bytes, 8);
  const auto fresh = [words] {
    return std::make_shared<Tensor>(Tensor::Uninitialized(DType::kUInt64, {words}));
  };
  if (current_pool == nullptr || bytes < kSmallestKeptRoom) return fresh();
  auto& rooms = current_pool->rooms_;
  const auto size_of = [](const std::shared_ptr<Tensor>& room) { return room->size(); };
  auto too_small = rooms.end();
  for (auto room = rooms.begin(); room != rooms.end(); ++room) {
    if (room->use_count() > 1) continue;
    if (size_of(*room) >= words) return *room;
    too_small = room;
  }
  if (too_small != rooms.end()) rooms.erase(too_small);
  return *rooms.insert(std::ranges::lower_bound(rooms, words, {}, size_of), fresh());
}

}  // namespace octavo
