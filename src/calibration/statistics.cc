#include "calibration/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "calibration/running.h"
#include "calibration/scan.h"
#include "core/check.h"
#include "core/range.h"
#include "core/shape.h"

namespace octavo {
namespace {

__extension__ using Int128 = __int128;

constexpr double kUnitsInOne = 0x1p48;
/// Leaves room for 2^24 terms of this size.
constexpr double kLargestTerm = 0x1p55;

void Merge(ChannelStatistics& into, const ChannelStatistics& other) {
  into.extremes = Union(into.extremes, other.extremes);
  into.sum.bits += other.sum.bits;
}

ChannelStatistics Pooled(const std::vector<ChannelStatistics>& channels) {
  ChannelStatistics all = channels.front();
  for (size_t c = 1; c < channels.size(); ++c) Merge(all, channels[c]);
  return all;
}

}  // namespace

ExactSum ExactSum::Of(double term) {
  const double units = std::clamp(term, -kLargestTerm, kLargestTerm) * kUnitsInOne;
  return {static_cast<Bits>(static_cast<Int128>(units))};
}

double ExactSum::value() const {
  return static_cast<double>(static_cast<Int128>(bits)) / kUnitsInOne;
}

std::optional<ValueStatistics> ValueStatistics::Of(const float* data, const Shape& shape,
                                                   Layout layout) {
  const int64_t size = NumElements(shape);
  if (size == 0) return ValueStatistics();
  const int64_t channels = Rank(shape) >= 2 && shape[1] <= kMaxChannels ? shape[1] : 1;
  int64_t inner = size;
  if (channels > 1) inner = layout == Layout::kPlain ? Product(shape, 2, Rank(shape)) : 1;

  std::vector<float> lows(channels, std::numeric_limits<float>::max());
  std::vector<float> highs(channels, std::numeric_limits<float>::lowest());
  std::vector<double> sums(channels);
  ScanChannels(data, size / (channels * inner), channels, inner,
               {lows.data(), highs.data(), sums.data()});

  ValueStatistics result{.count = static_cast<uint64_t>(size)};
  result.channels.reserve(channels);
  for (int64_t c = 0; c < channels; ++c) {
    if (!std::isfinite(sums[c])) return std::nullopt;
    // Adding zero turns -0 into +0, or whichever came first would win.
    result.channels.push_back({{lows[c] + 0.0F, highs[c] + 0.0F}, ExactSum::Of(sums[c])});
  }
  const Range extremes = result.Extremes();
  result.histogram = Histogram::Of({data, result.count}, std::max(-extremes.min, extremes.max));
  return result;
}

void ValueStatistics::Merge(const ValueStatistics& other) {
  if (channels.empty()) {
    channels = other.channels;
  } else if (channels.size() == other.channels.size()) {
    for (size_t c = 0; c < channels.size(); ++c) octavo::Merge(channels[c], other.channels[c]);
  } else if (!other.channels.empty()) {
    channels = {Pooled({Pooled(channels), Pooled(other.channels)})};
  }
  count += other.count;
  histogram.Merge(other.histogram);
}

Range ValueStatistics::Extremes() const {
  return channels.empty() ? Range() : Pooled(channels).extremes;
}

std::vector<double> ValueStatistics::ChannelMeans() const {
  const double share = static_cast<double>(channels.size()) / static_cast<double>(count);
  std::vector<double> means;
  for (const ChannelStatistics& channel : channels) means.push_back(channel.sum.value() * share);
  return means;
}

ValueStatistics ValueStatistics::DividedBy(std::span<const float> factors) const {
  OCTAVO_REQUIRE(factors.size() == channels.size(), "the calibration has ", channels.size(),
                 " channels for a value that has ", factors.size());
  ValueStatistics divided{.count = count};
  for (size_t c = 0; c < channels.size(); ++c) {
    const Range& extremes = channels[c].extremes;
    divided.channels.push_back({{extremes.min / factors[c], extremes.max / factors[c]},
                                ExactSum::Of(channels[c].sum.value() / factors[c])});
  }
  return divided;
}

StatisticsCollector::StatisticsCollector(const Graph& graph)
    : executor_(graph, SampleOptions(/*observable=*/true)),
      values_(executor_.graph().num_values()),
      mutexes_(values_.size()) {}

void StatisticsCollector::Add(std::span<const Sample> samples) {
  ForEachAlone(samples.size(), [&](size_t i) {
    WithContext(samples[i].Place(), [&] {
      executor_.Run(samples[i].inputs, [&](const LiveValue& live) { Observe(live); });
    });
  });
}

void StatisticsCollector::Observe(const LiveValue& live) {
  if (live.dtype != DType::kFloat32) return;
  const std::optional<ValueStatistics> seen =
      ValueStatistics::Of(static_cast<const float*>(live.data), live.shape, live.layout);
  OCTAVO_REQUIRE(seen, "the float model computes NaN or infinity in ", Quote(NameOf(live.value)));
  const int id = executor_.graph().IdOf(live.value);
  const std::scoped_lock lock(mutexes_[id]);
  values_[id].Merge(*seen);
}

Statistics StatisticsCollector::Finish() && {
  Statistics statistics;
  for (const NodePtr& node : executor_.graph().nodes()) {
    for (const Value& value : OutputsOf(node)) {
      ValueStatistics& seen = values_[executor_.graph().IdOf(value)];
      if (seen.count > 0) statistics[NameOf(value)] = std::move(seen);
    }
  }
  return statistics;
}

Statistics CollectStatistics(const Graph& graph, std::span<const Sample> samples) {
  StatisticsCollector collector(graph);
  collector.Add(samples);
  return std::move(collector).Finish();
}

}  // namespace octavo
