#pragma once

#include <memory>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

/// Large buffers for values whose shapes depend on data, kept from one call to the next. The
/// system would clear each of their pages again, which takes longer than most kernels that fill
/// them.
class RoomPool {
 public:
  /// While it lives, Take on this thread draws on the pool.
  class Scope {
   public:
    explicit Scope(RoomPool& pool);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    RoomPool* outer_;
  };

  /// At least so many bytes, which are free again once nothing holds the result.
  static std::shared_ptr<Tensor> Take(int64_t bytes);

 private:
  /// The smallest first. There are no more than were ever in use at once.
  std::vector<std::shared_ptr<Tensor>> rooms_;
};

}  // namespace octavo
