#include "calibration/range_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/range.h"

namespace octavo {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The values that a network responds to most lie in the tails, and their errors all have one sign,
/// so they do not average out as rounding errors do.
constexpr double kClippingWeight = 4;

Range Within(double low, double high, Range limits) {
  return {static_cast<float>(std::clamp<double>(low, limits.min, 0)),
          static_cast<float>(std::clamp<double>(high, 0, limits.max))};
}

/// The non-empty bins of a histogram, and the divergence of any window over it.
class Divergences {
 public:
  Divergences(std::span<const uint64_t> counts, int64_t levels)
      : counts_(counts), levels_(levels), mass_before_(1), filled_before_(1) {
    for (int64_t i = 0; i < std::ssize(counts); ++i) {
      if (counts[i] != 0) filled_.push_back(i);
      mass_before_.push_back(mass_before_.back() + counts[i]);
      filled_before_.push_back(std::ssize(filled_));
    }
  }

  /// Of bins [first, last]. p is their counts, with all that lies outside added to the two ends. q
  /// is the counts of (first, last], spread evenly over the filled bins of each level.
  double Of(int64_t first, int64_t last) const {
    const int64_t size = last - first + 1;
    const int64_t filled = Filled(first + 1, last + 1);
    if (filled == 0) return kInfinity;
    const double p_first = Mass(0, first + 1);
    const double p_last = Mass(last, std::ssize(counts_));
    // An empty end bin has a q only if p has outliers there.
    const double q_first = p_first > 0 ? LevelAt(first, first, last).mean : 0;
    const double q_last = p_last > 0 ? LevelAt(last, first, last).mean : 0;
    const int64_t inner = Filled(first + 1, last);
    const Smoothing p(size, inner + (p_first > 0) + (p_last > 0));
    const Smoothing q(size, inner + (q_first > 0) + (q_last > 0));

    // Bins that are empty in both add to neither side, as their p equals their q.
    double sum = p(p_first) * std::log(p(p_first) / q(q_first)) +
                 p(p_last) * std::log(p(p_last) / q(q_last));
    Level level;
    for (int64_t k = filled_before_[first + 1]; k < filled_before_[last]; ++k) {
      if (filled_[k] >= level.end) level = LevelAt(filled_[k], first, last);
      const double count = p(static_cast<double>(counts_[filled_[k]]));
      sum += count * std::log(count / q(level.mean));
    }
    const double p_total = Mass(0, std::ssize(counts_));
    const double q_total = Mass(first + 1, last + 1) + q_first + (counts_[last] == 0 ? q_last : 0);
    return sum / p_total + std::log(q_total / p_total);
  }

 private:
  /// Gives each empty bin a little, at the expense of the others.
  class Smoothing {
   public:
    Smoothing(int64_t size, int64_t filled)
        : toll_(kFloor * static_cast<double>(size - filled) / static_cast<double>(filled)) {}
    double operator()(double count) const { return count > 0 ? count - toll_ : kFloor; }

   private:
    static constexpr double kFloor = 1e-4;
    double toll_;
  };

  struct Level {
    int64_t end = 0;
    double mean = 0;
  };

  Level LevelAt(int64_t bin, int64_t first, int64_t last) const {
    const int64_t width = (last - first + 1) / levels_;
    const int64_t level = std::min((bin - first) / width, levels_ - 1);
    const int64_t begin = first + std::max<int64_t>(level * width, 1);
    const int64_t end = level == levels_ - 1 ? last + 1 : first + (level + 1) * width;
    const int64_t filled = Filled(begin, end);
    return {end, filled == 0 ? 0 : Mass(begin, end) / static_cast<double>(filled)};
  }
  double Mass(int64_t begin, int64_t end) const {
    return static_cast<double>(mass_before_[end] - mass_before_[begin]);
  }
  int64_t Filled(int64_t begin, int64_t end) const {
    return filled_before_[end] - filled_before_[begin];
  }

  std::span<const uint64_t> counts_;
  int64_t levels_;
  std::vector<int64_t> filled_;
  std::vector<uint64_t> mass_before_;
  std::vector<int64_t> filled_before_;
};

Range EntropyRange(const Histogram& histogram, Range limits, DType dtype) {
  const int64_t centre = std::max(-histogram.bins.front().index, histogram.bins.back().index);
  std::vector<uint64_t> counts(2 * centre + 1);
  for (const Histogram::Bin& bin : histogram.bins) counts[centre + bin.index] = bin.count;
  counts[centre] += histogram.zeros;
  const int64_t levels = limits.min == 0 && dtype == DType::kUInt8 ? 511 : 255;
  const double threshold =
      static_cast<double>(SearchEntropyWindow(counts, levels).reach + 1) * histogram.width();
  return Within(-threshold, threshold, limits);
}

Range PercentileRange(const Histogram& histogram, Range limits, double percentile) {
  const double spare = static_cast<double>(histogram.Total()) * (100 - percentile) / 100;
  const auto outermost_kept = [&](auto bin) {
    for (uint64_t passed = bin->count; static_cast<double>(passed) <= spare; passed += bin->count) {
      ++bin;
    }
    return bin->index;
  };
  return Within(outermost_kept(histogram.bins.begin()) * histogram.width(),
                (outermost_kept(histogram.bins.rbegin()) + 1) * histogram.width(), limits);
}

Range MseRange(const Histogram& histogram, Range limits, DType dtype) {
  constexpr int kTries = 100;
  constexpr double kShrink = 0.97;
  Range best = limits;
  double least = SquaredError(histogram, best, dtype);
  const auto sweep = [&](const auto& candidate_at) {
    double share = 1;
    for (int i = 0; i < kTries; ++i, share *= kShrink) {
      const Range candidate = candidate_at(share);
      const double error = SquaredError(histogram, candidate, dtype);
      if (error < least) {
        least = error;
        best = candidate;
      }
    }
  };
  const double magnitude = std::max(-limits.min, limits.max);
  sweep([&](double share) { return Within(-magnitude * share, magnitude * share, limits); });
  if (dtype == DType::kUInt8 && limits.min < 0 && limits.max > 0) {
    sweep([&](double share) { return Within(limits.min * share, best.max, limits); });
    sweep([&](double share) { return Within(best.min, limits.max * share, limits); });
  }
  return best;
}

}  // namespace

/// Rounds each bin, and does not assume the usual step^2 / 12, since images lie on a grid.
double SquaredError(const Histogram& histogram, Range range, DType dtype) {
  const QuantParams params = ToQuantParams(range, dtype);
  const double steps_in_bin = histogram.width() / params.scale;
  const double lowest = LowestCode(dtype) - params.zero_point;
  const double highest = HighestCode(dtype) - params.zero_point;
  double sum = 0;
  for (const Histogram::Bin& bin : histogram.bins) {
    const double steps = (bin.index + 0.5) * steps_in_bin;
    const double rounded = std::rint(steps);
    const double code = std::clamp(rounded, lowest, highest);
    const double weight = code == rounded ? 1 : kClippingWeight;
    sum += static_cast<double>(bin.count) * weight * (steps - code) * (steps - code);
  }
  return sum * params.scale * params.scale;
}

EntropyWindow SearchEntropyWindow(std::span<const uint64_t> counts, int64_t levels) {
  const Divergences divergences(counts, levels);
  const int64_t centre = std::ssize(counts) / 2;
  EntropyWindow best{centre, kInfinity};
  for (int64_t reach = levels / 2; reach <= centre; ++reach) {
    const double divergence = divergences.Of(centre - reach, centre + reach);
    if (divergence < best.divergence) best = {reach, divergence};
  }
  return best;
}

Range SearchRange(const RangeSearch& search, const Histogram& histogram, Range extremes,
                  DType dtype) {
  const Range limits = Union(extremes, Range());
  if (histogram.bins.empty()) return limits;
  switch (search.mode) {
    case CalibMode::kEntropy:
      return EntropyRange(histogram, limits, dtype);
    case CalibMode::kPercentile:
      return PercentileRange(histogram, limits, search.percentile);
    case CalibMode::kMse:
      return MseRange(histogram, limits, dtype);
    default:
      return limits;
  }
}

double ClippedShare(const Histogram& histogram, Range range) {
  const double width = histogram.width();
  double clipped = 0;
  for (const Histogram::Bin& bin : histogram.bins) {
    const double low = bin.index * width;
    if (low > range.max || low + width <= range.min) clipped += static_cast<double>(bin.count);
  }
  return clipped == 0 ? 0 : clipped / static_cast<double>(histogram.Total() + histogram.zeros);
}

}  // namespace octavo
