#pragma once

#include <cstdint>
#include <span>

namespace octavo {

// The vectorized loops over a value's elements. Each runs on the calling thread.

/// Running figures, with an entry for each channel.
struct ChannelTotals {
  float* min;
  float* max;
  /// Not finite once an element is not.
  double* sum;
};

/// Takes in values of shape (outer, channels, inner).
void ScanChannels(const float* values, int64_t outer, int64_t channels, int64_t inner,
                  const ChannelTotals& totals);

/// Adds 1 to counts[floor(x * inverse_width)] for each x that is not zero. Indices may be negative.
void CountInBins(std::span<const float> values, float inverse_width, uint32_t* counts);

}  // namespace octavo
