#pragma once

#include <cstddef>

namespace octavo::cli {

/// The most that this CPU does in a second.
struct Peak {
  /// The multiply-adds that oneDNN reaches on a dense convolution that fits the cache.
  double float32 = 0;
  double int8 = 0;
  /// Read and written, by a copy.
  double bytes = 0;
};

/// The copy goes through `footprint` bytes, so that it meets the caches as the model does.
Peak MeasurePeak(int threads, size_t footprint);

}  // namespace octavo::cli
