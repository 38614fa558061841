#pragma once

#include <cstdint>
#include <span>

namespace octavo {

/// How DirectTiles wants its filters packed on this CPU: in blocks of `block` filters, each laid
/// out as (product, filter). The last block is cut to a multiple of `lanes`.
struct FilterBlocking {
  int64_t lanes;
  int64_t block;
};

FilterBlocking DirectBlocking(int64_t filters);

/// output[pixel][filter] = clamp(bias[filter] + sum of windows[pixel][offsets[k]] *
/// weight[k][filter])
struct DirectTiles {
  std::span<const int64_t> offsets;
  const float* weights = nullptr;
  /// May be null.
  const float* bias = nullptr;
  int64_t filters = 0;
  float low = 0;
  float high = 0;
  int64_t pixel_stride = 0;

  /// Works on one thread.
  void Run(std::span<const float* const> windows, float* output) const;
};

}  // namespace octavo
