#pragma once

#include <cstdint>

namespace octavo {

class Fields;

/// The slots are data, cos, sin and, with `use_positions`, positions.
struct RotaryEmbeddingParams {
  int64_t num_heads = 0;
  int64_t rotary_embedding_dim = 0;
  bool interleaved = false;
  bool use_positions = false;

  void Declare(Fields& fields);
  void Check() const;
};

}  // namespace octavo
