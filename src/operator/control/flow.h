#pragma once

#include <cstdint>
#include <string>

#include "octavo/tensor.h"

namespace octavo {

class Fields;

/// What a carried value keeps of its initial shape, from one iteration to the next.
enum class Kept : uint8_t { kShape, kRank, kNothing };

struct LoopBeginParams {
  int64_t num_args = 0;
  /// A Kept for each carried value.
  Shape kept;

  void Declare(Fields& fields);
  void Check() const;
};

}  // namespace octavo
