#pragma once

namespace octavo::cli {

/// Multiply-adds a second that oneDNN reaches here on a dense convolution that fits the cache.
struct Peak {
  double float32 = 0;
  double int8 = 0;
};

Peak MeasurePeak(int threads);

}  // namespace octavo::cli
