#include "affine/observers/l2_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace octavo::affine {
namespace {

constexpr int kLevels = 256;
/// The share of all counts by which a tail grows at a time.
constexpr double kQuantileStep = 1e-5;

/// The first and last bin that are kept.
struct Kept {
  int64_t first = 0;
  int64_t last = 0;
  bool operator==(const Kept&) const = default;
};

double Cube(double value) { return value * value * value; }

/// In units of a bin's width, with each bin's count spread evenly over it.
double SquaredError(std::span<const double> bins, Kept kept) {
  const double step = static_cast<double>(kept.last - kept.first + 1) / kLevels;
  // The integral of the squared distance to the nearest level, from the first kept bin to `edge`.
  const auto integral = [step](double edge) {
    const double level = std::trunc(std::clamp(edge / step, 0.0, kLevels - 1.0));
    return Cube(edge - (level + 0.5) * step) / 3 + level * Cube(step) / 12;
  };
  double error = 0;
  double before = integral(static_cast<double>(-kept.first));
  for (int64_t i = 0; i < std::ssize(bins); ++i) {
    const double after = integral(static_cast<double>(i + 1 - kept.first));
    error += bins[i] * (after - before);
    before = after;
  }
  return error;
}

Kept Search(std::span<const double> bins) {
  // The quantiles are compared in float32, to stop where PyTorch does.
  std::vector<float> cumulative;
  double sum = 0;
  for (const double count : bins) cumulative.push_back(static_cast<float>(sum += count));
  const double total = cumulative.back();

  Kept kept{0, std::ssize(bins) - 1};
  double best = std::numeric_limits<double>::infinity();
  for (double alpha = 0, beta = 1; alpha < beta;) {
    const auto begin = cumulative.begin() + kept.first;
    const auto end = cumulative.begin() + kept.last;
    const auto left =
        std::lower_bound(begin, end, static_cast<float>((alpha + kQuantileStep) * total));
    const auto right =
        std::upper_bound(begin + 1, end + 1, static_cast<float>((beta - kQuantileStep) * total)) -
        1;
    Kept candidate = kept;
    if (left - begin > end - right) {
      candidate.first = left - cumulative.begin();
      alpha += kQuantileStep;
    } else {
      candidate.last = right - cumulative.begin();
      beta -= kQuantileStep;
    }
    if (candidate == kept) continue;
    const double error = SquaredError(bins, candidate);
    if (error > best) break;
    best = error;
    kept = candidate;
  }
  return kept;
}

}  // namespace

Range ClipByL2(std::span<const double> bins, Range range) {
  if (range.min == range.max) return range;
  const Kept kept = Search(bins);
  const auto edge = [&](int64_t bin) {
    const float width = (range.max - range.min) / static_cast<float>(bins.size());
    const float value = range.min + width * static_cast<float>(bin);
    if (std::isfinite(value)) return value;
    return std::lerp(range.min, range.max,
                     static_cast<float>(bin) / static_cast<float>(bins.size()));
  };
  return {edge(kept.first), edge(kept.last + 1)};
}

}  // namespace octavo::affine
