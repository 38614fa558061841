#include "calibration/saved_statistics.h"

#include <algorithm>
#include <cmath>

namespace octavo {
namespace {

/// Enough to show that statistics are of other values or channels, at little cost when they are
/// not.
constexpr size_t kProbedSamples = 4;

bool CoversRange(Range whole, Range part, Range extremes) {
  // Of the value's magnitude. Other kernels and CPUs differ by a hundredth of this.
  constexpr double kRounding = 1e-3;
  const double slack = kRounding * std::max(std::abs(extremes.min), std::abs(extremes.max));
  return part.min >= whole.min - slack && part.max <= whole.max + slack;
}

bool HaveSameChannels(const ValueStatistics& a, const ValueStatistics& b) {
  return a.axis == b.axis && a.channels.size() == b.channels.size();
}

bool StillServes(const Statistics& saved, const std::string& name, const ValueStatistics& seen) {
  const auto found = saved.find(name);
  if (found == saved.end()) return false;
  // One entry stands for an axis whose length varied.
  const bool is_pooled = found->second.channels.size() == 1;
  return (HaveSameChannels(found->second, seen) || is_pooled) && Covers(found->second, seen);
}

/// The channels of `seen`, with the count, histogram and extremes that all the samples gave.
ValueStatistics WithTotalsOf(const ValueStatistics& saved, ValueStatistics seen) {
  const double growth = static_cast<double>(saved.count) / static_cast<double>(seen.count);
  for (ChannelStatistics& channel : seen.channels) {
    channel.sum = ExactSum::Of(channel.sum.value() * growth);
  }
  const auto low = [](const ChannelStatistics& channel) { return channel.extremes.min; };
  const auto high = [](const ChannelStatistics& channel) { return channel.extremes.max; };
  float& least = std::ranges::min_element(seen.channels, {}, low)->extremes.min;
  float& most = std::ranges::max_element(seen.channels, {}, high)->extremes.max;
  least = std::min(least, saved.Extremes().min);
  most = std::max(most, saved.Extremes().max);
  seen.count = saved.count;
  seen.histogram = saved.histogram;
  return seen;
}

}  // namespace

bool Covers(const ValueStatistics& whole, const ValueStatistics& part) {
  const Range extremes = whole.Extremes();
  if (!HaveSameChannels(whole, part)) {
    return CoversRange(extremes, part.Extremes(), extremes);
  }
  return std::ranges::equal(whole.channels, part.channels, [&](const auto& wide, const auto& held) {
    return CoversRange(wide.extremes, held.extremes, extremes);
  });
}

CalibrationData WithCurrentStatistics(CalibrationData calibration, const Graph& folded) {
  Statistics& saved = calibration.statistics;
  const std::span<const Sample> samples = calibration.kept.samples();
  const Statistics probed =
      CollectStatistics(folded, samples.first(std::min(samples.size(), kProbedSamples)));
  const auto serves = [&](const auto& entry) {
    return StillServes(saved, entry.first, entry.second);
  };
  if (std::ranges::all_of(probed, serves)) return calibration;

  Statistics current = CollectStatistics(folded, samples);
  if (calibration.kept.cutoff() != SampleReservoir::kNoCutoff) {
    // The saved ones have seen more samples.
    for (auto& [name, seen] : current) {
      const auto old = saved.find(name);
      if (old == saved.end()) continue;
      const Range extremes = old->second.Extremes();
      if (HaveSameChannels(old->second, seen) && Covers(old->second, seen)) {
        seen = old->second;
      } else if (CoversRange(extremes, seen.Extremes(), extremes)) {
        seen = WithTotalsOf(old->second, std::move(seen));
      }
    }
  }
  saved = std::move(current);
  return calibration;
}

}  // namespace octavo
