#pragma once

#include <cstdint>
#include <optional>

namespace octavo {

class Fields;

/// The slot after the query, key and value.
inline constexpr int kFirstScoreTerm = 3;

/// Of attention(query, key, value, mask, bias).
struct AttentionParams {
  int64_t num_heads = 1;
  std::optional<int64_t> num_key_heads;
  std::optional<float> scale;
  bool use_mask = false;
  bool use_bias = false;

  void Declare(Fields& fields);
  void Check() const;
  int64_t key_heads() const { return num_key_heads.value_or(num_heads); }
};

}  // namespace octavo
