#pragma once

#include <cstdint>

#include "graph/node.h"

namespace octavo {

class Fields;

enum class IndexMode : uint8_t { kClip, kWrap, kRaise };

struct TakeParams {
  int64_t axis = 0;
  IndexMode mode = IndexMode::kClip;

  void Declare(Fields& fields);
};

/// The place on an axis of length `dim` that an entry of `source` stands for.
int64_t ResolveIndex(int64_t index, int64_t dim, IndexMode mode, const Value& source);

}  // namespace octavo
