#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "calibration/histogram.h"
#include "calibration/samples.h"
#include "runtime/executor.h"

namespace octavo {

/// A sum in fixed point, with 48 bits after the point, so that the order of terms is immaterial.
struct ExactSum {
  __extension__ using Bits = unsigned __int128;
  /// Two's complement.
  Bits bits = 0;

  static ExactSum Of(double term);
  double value() const;
  bool operator==(const ExactSum&) const = default;
};

struct ChannelStatistics {
  Range extremes;
  ExactSum sum;
  bool operator==(const ChannelStatistics&) const = default;
};

/// What one float32 value held over some samples.
struct ValueStatistics {
  static constexpr int64_t kMaxChannels = 1 << 15;

  /// Elements seen.
  uint64_t count = 0;
  /// That of the channels.
  int axis = 1;
  /// One entry stands for all if that axis is missing or too long, or if it or its length varies.
  std::vector<ChannelStatistics> channels;
  Histogram histogram;

  /// nullopt if an element is NaN or +inf. A sentinel counts as 0, except that it makes its
  /// channel's minimum the lowest float.
  static std::optional<ValueStatistics> Of(const float* data, const Shape& shape, Layout layout,
                                           int axis = 1);
  void Merge(const ValueStatistics& other);

  /// Without sentinels.
  Range Extremes() const;
  bool HasSentinels() const;
  std::vector<double> ChannelMeans() const;
  /// With each channel divided by its positive factor. The histogram does not carry over.
  ValueStatistics DividedBy(std::span<const float> factors) const;
  bool operator==(const ValueStatistics&) const = default;
};

/// By value name.
using Statistics = std::map<std::string, ValueStatistics>;

/// Runs a float graph and keeps the statistics of its inputs and of every value that it computes.
class StatisticsCollector {
 public:
  explicit StatisticsCollector(const Graph& graph);

  /// Runs the samples in parallel. NaN or infinity, other than a mask, is an error that names its
  /// batch.
  void Add(std::span<const Sample> samples);
  Statistics Finish() &&;

 private:
  /// By value id: the channel axis, or 1 for a value that has none.
  std::vector<int> FindChannelAxes(const Sample& sample) const;
  void Observe(const LiveValue& live, int axis);
  /// Whether a function or a layer made -inf out of real numbers, as the logarithm does of 0.
  bool Overflows(const LiveValue& live);

  Executor executor_;
  /// By value id.
  std::vector<ValueStatistics> values_;
  std::vector<std::mutex> mutexes_;
  std::vector<bool> may_mask_;
  /// For the input shapes that came last.
  std::map<ShapeMap, std::vector<int>> channel_axes_;
};

Statistics CollectStatistics(const Graph& graph, std::span<const Sample> samples);

}  // namespace octavo
