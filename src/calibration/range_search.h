#pragma once

#include <cstdint>
#include <span>

#include "calibration/histogram.h"
#include "octavo/quantize.h"

namespace octavo {

struct RangeSearch {
  /// kNaive, kEntropy, kPercentile or kMse.
  CalibMode mode = CalibMode::kNaive;
  double percentile = 100;
};

/// The range at which to round values with this histogram to `dtype`. It lies within `extremes`,
/// widened to hold 0.
Range SearchRange(const RangeSearch& search, const Histogram& histogram, Range extremes,
                  DType dtype);

/// What kMse minimizes.
double SquaredError(const Histogram& histogram, Range range, DType dtype);

struct EntropyWindow {
  /// Bins on each side of the centre one.
  int64_t reach = 0;
  double divergence = 0;
};

/// MXNet's search: the window round the centre of `counts`, an odd number, whose distribution loses
/// the least by being cut to `levels` levels.
EntropyWindow SearchEntropyWindow(std::span<const uint64_t> counts, int64_t levels);

/// The share of all values, zeros too, in bins that lie wholly outside the range.
double ClippedShare(const Histogram& histogram, Range range);

}  // namespace octavo
