#include "calibration/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "calibration/running.h"
#include "calibration/scan.h"
#include "core/check.h"
#include "core/range.h"
#include "core/shape.h"
#include "graph/axis_roles.h"
#include "graph/properties.h"
#include "passes/tokens/token_readers.h"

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
                                                   Layout layout, int axis) {
  const int64_t size = NumElements(shape);
  if (size == 0) return ValueStatistics();
  const bool has_channels = axis < Rank(shape) && shape[axis] <= kMaxChannels;
  const int64_t channels = has_channels ? shape[axis] : 1;
  int64_t inner = size;
  if (channels > 1) {
    inner = Product(shape, axis + 1, Rank(shape));
    if (layout == Layout::kChannelsLast && axis > 0) inner = axis == 1 ? 1 : inner * shape[1];
  }

  std::vector<float> lows(channels, std::numeric_limits<float>::max());
  std::vector<float> highs(channels, std::numeric_limits<float>::lowest());
  std::vector<double> sums(channels);
  ScanChannels(data, size / (channels * inner), channels, inner,
               {lows.data(), highs.data(), sums.data()});

  if (std::ranges::min(lows) <= kSentinel) {
    std::vector<float> real(data, data + size);
    std::ranges::replace_if(real, [](float x) { return x <= kSentinel; }, 0.0F);
    std::optional<ValueStatistics> rest = Of(real.data(), shape, layout, axis);
    for (int64_t c = 0; rest && c < channels; ++c) {
      if (lows[c] <= kSentinel)
        rest->channels[c].extremes.min = std::numeric_limits<float>::lowest();
    }
    return rest;
  }

  ValueStatistics result{.count = static_cast<uint64_t>(size), .axis = has_channels ? axis : 1};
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
    axis = other.axis;
    channels = other.channels;
  } else if (axis == other.axis && channels.size() == other.channels.size()) {
    for (size_t c = 0; c < channels.size(); ++c) octavo::Merge(channels[c], other.channels[c]);
  } else if (!other.channels.empty()) {
    axis = 1;
    channels = {Pooled({Pooled(channels), Pooled(other.channels)})};
  }
  count += other.count;
  histogram.Merge(other.histogram);
}

Range ValueStatistics::Extremes() const {
  if (channels.empty()) return {};
  Range extremes = Pooled(channels).extremes;
  if (extremes.min <= kSentinel) {
    const int32_t lowest_bin = histogram.bins.empty() ? 0 : std::min(histogram.bins[0].index, 0);
    extremes.min = static_cast<float>(std::max<double>(lowest_bin * histogram.width(), kSentinel));
  }
  return extremes;
}

bool ValueStatistics::HasSentinels() const {
  return !channels.empty() && Pooled(channels).extremes.min <= kSentinel;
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
  ValueStatistics divided{.count = count, .axis = axis};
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
      mutexes_(values_.size()),
      may_mask_(FindScoreValues(executor_.graph())) {}

void StatisticsCollector::Add(std::span<const Sample> samples) {
  std::map<ShapeMap, std::vector<int>> earlier = std::exchange(channel_axes_, {});
  std::vector<const std::vector<int>*> axes;
  for (const Sample& sample : samples) {
    const ShapeMap shapes = InputShapes(executor_.graph(), sample);
    channel_axes_.insert(earlier.extract(shapes));
    std::vector<int>& found = channel_axes_[shapes];
    if (found.empty()) found = WithContext(sample.Place(), [&] { return FindChannelAxes(sample); });
    axes.push_back(&found);
  }
  ForEachAlone(samples.size(), [&](size_t i) {
    WithContext(samples[i].Place(), [&] {
      executor_.Run(samples[i].inputs, [&](const LiveValue& live) {
        Observe(live, (*axes[i])[executor_.graph().IdOf(live.value)]);
      });
    });
    samples[i].Release();
  });
}

std::vector<int> StatisticsCollector::FindChannelAxes(const Sample& sample) const {
  const Graph& graph = executor_.graph();
  InfoMap inputs;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    inputs[graph.inputs()[i]->name()] = {sample.inputs[i].dtype(), sample.inputs[i].shape()};
  }
  std::vector<int> axes;
  for (const AxisRoles& roles : FindAxisRoles(graph, Infer(graph, inputs)))
    axes.push_back(roles.channel.value_or(1));
  return axes;
}

void StatisticsCollector::Observe(const LiveValue& live, int axis) {
  if (live.dtype != DType::kFloat32) return;
  const std::optional<ValueStatistics> seen =
      ValueStatistics::Of(static_cast<const float*>(live.data), live.shape, live.layout, axis);
  const int id = executor_.graph().IdOf(live.value);
  if (!seen && may_mask_[id]) return;
  OCTAVO_REQUIRE(seen && (may_mask_[id] || !seen->HasSentinels() || !Overflows(live)),
                 "the float model computes NaN or infinity in ", Quote(NameOf(live.value)));
  const std::scoped_lock lock(mutexes_[id]);
  values_[id].Merge(*seen);
}

bool StatisticsCollector::Overflows(const LiveValue& live) {
  const Node& node = *live.value.node;
  const std::span values(static_cast<const float*>(live.data), NumElements(live.shape));
  if (node.op() == nullptr || !(ScalarFormOf(node) || node.op()->multiplies) ||
      std::ranges::none_of(values, [](float x) { return std::isinf(x); })) {
    return false;
  }
  return std::ranges::none_of(node.inputs(), [&](const Value& input) {
    if (const Tensor* constant = ConstantOf(input)) {
      const Tensor real = constant->As(DType::kFloat32);
      return std::ranges::any_of(real.values<float>(), [](float x) { return x <= kSentinel; });
    }
    const int id = executor_.graph().IdOf(input);
    const std::scoped_lock lock(mutexes_[id]);
    return values_[id].HasSentinels();
  });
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
