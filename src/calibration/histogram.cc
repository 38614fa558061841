#include "calibration/histogram.h"

#include <algorithm>
#include <cmath>

#include "calibration/scan.h"

namespace octavo {
namespace {

/// Up to this many values, sorting them is quicker than going through every bin.
constexpr size_t kFewValues = 128;
/// Keeps a bin's 32-bit count from overflowing.
constexpr size_t kMostValuesAtOnce = size_t{1} << 30;

void Append(std::vector<Histogram::Bin>& bins, int32_t index, uint64_t count) {
  if (!bins.empty() && bins.back().index == index) {
    bins.back().count += count;
  } else {
    bins.push_back({index, count});
  }
}

std::vector<Histogram::Bin> BinBySorting(std::span<const float> values, float inverse_width) {
  std::vector<float> sorted(values.begin(), values.end());
  std::sort(sorted.begin(), sorted.end());
  std::vector<Histogram::Bin> bins;
  for (const float value : sorted) {
    if (value != 0) Append(bins, static_cast<int32_t>(std::floor(value * inverse_width)), 1);
  }
  return bins;
}

std::vector<Histogram::Bin> BinByCounting(std::span<const float> values, float inverse_width) {
  std::vector<uint32_t> counts(2 * Histogram::kReach);
  CountInBins(values, inverse_width, counts.data() + Histogram::kReach);
  std::vector<Histogram::Bin> bins;
  for (int32_t i = 0; i < 2 * Histogram::kReach; ++i) {
    if (counts[i] != 0) bins.push_back({i - Histogram::kReach, counts[i]});
  }
  return bins;
}

}  // namespace

Histogram Histogram::Of(std::span<const float> values, float magnitude) {
  Histogram result;
  if (values.size() > kMostValuesAtOnce) {
    result = Of(values.first(values.size() / 2), magnitude);
    result.Merge(Of(values.subspan(values.size() / 2), magnitude));
    return result;
  }
  if (magnitude > 0) {
    result.exponent = std::max(kMinExponent, std::ilogb(magnitude) + 1 - std::ilogb(kReach));
    const float inverse_width = std::ldexp(1.0F, -result.exponent);
    result.bins = values.size() <= kFewValues ? BinBySorting(values, inverse_width)
                                              : BinByCounting(values, inverse_width);
  }
  result.zeros = values.size() - result.Total();
  return result;
}

void Histogram::Merge(const Histogram& other) {
  const int32_t merged_exponent = std::max(exponent, other.exponent);
  const int my_shift = std::min(merged_exponent - exponent, 31);
  const int other_shift = std::min(merged_exponent - other.exponent, 31);
  std::vector<Bin> merged;
  merged.reserve(std::max(bins.size(), other.bins.size()));
  auto mine = bins.begin();
  for (const Bin& theirs : other.bins) {
    const int32_t index = theirs.index >> other_shift;
    for (; mine != bins.end() && (mine->index >> my_shift) <= index; ++mine) {
      Append(merged, mine->index >> my_shift, mine->count);
    }
    Append(merged, index, theirs.count);
  }
  for (; mine != bins.end(); ++mine) Append(merged, mine->index >> my_shift, mine->count);
  bins = std::move(merged);
  exponent = merged_exponent;
  zeros += other.zeros;
}

double Histogram::width() const { return std::ldexp(1.0, exponent); }

uint64_t Histogram::Total() const {
  uint64_t total = 0;
  for (const Bin& bin : bins) total += bin.count;
  return total;
}

}  // namespace octavo
