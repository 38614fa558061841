#include "calibration/statistics.h"

#include <cmath>
#include <limits>
#include <map>

#include "calibration/range_search.h"
#include "support/testing.h"

namespace octavo {
namespace {

ValueStatistics StatisticsOf(const Tensor& values, Layout layout = Layout::kPlain) {
  return ValueStatistics::Of(values.values<float>().data(), values.shape(), layout).value();
}

ValueStatistics StatisticsOf(const std::vector<float>& values) {
  return StatisticsOf(Tensor({std::ssize(values)}, values));
}

Range Search(CalibMode mode, const std::vector<float>& values, double percentile = 100) {
  const ValueStatistics seen = StatisticsOf(values);
  return SearchRange({mode, percentile}, seen.histogram, seen.Extremes(), DType::kUInt8);
}

TEST(Statistics, MatchPlainLoopsInEitherLayout) {
  const Shape shape = {2, 19, 7, 3};
  Tensor values = RandomFloats(shape, 1, -3, 5);
  for (int i = 0; i < values.size(); i += 3) values.values<float>()[i] = 0;
  for (const Layout layout : {Layout::kPlain, Layout::kChannelsLast}) {
    const ValueStatistics seen = StatisticsOf(values, layout);
    std::vector<Range> extremes(19);
    std::vector<double> sums(19);
    std::map<int32_t, uint64_t> counts;
    for (int i = 0; i < values.size(); ++i) {
      const float x = values.values<float>()[i];
      const int c = (layout == Layout::kPlain ? i / 21 : i) % 19;
      extremes[c] = {std::min(extremes[c].min, x), std::max(extremes[c].max, x)};
      sums[c] += x;
      // 5 needs bins of 8 / 4096.
      if (x != 0) ++counts[static_cast<int32_t>(std::floor(x * 512))];
    }
    for (int c = 0; c < 19; ++c) {
      EXPECT_EQ(seen.channels[c].extremes, extremes[c]);
      EXPECT_NEAR(seen.ChannelMeans()[c], sums[c] / 42, 1e-12);
    }
    std::vector<Histogram::Bin> bins;
    for (const auto& [index, count] : counts) bins.push_back({index, count});
    EXPECT_EQ(seen.histogram.bins, bins);
    EXPECT_EQ(seen.histogram.zeros, 266);
  }
}

TEST(Statistics, MergeExactlyInAnyOrder) {
  std::vector<ValueStatistics> parts = {StatisticsOf({0.0F, -0.0F}), StatisticsOf({-0.0F})};
  std::vector<float> all(3);
  for (const float size : {1e-6F, 3.0F, 1e3F, 0.01F}) {
    const std::vector<float> values = Floats(RandomFloats({size < 1 ? 50 : 500}, 2, -size, size));
    parts.push_back(StatisticsOf(values));
    all.insert(all.end(), values.begin(), values.end());
  }
  ValueStatistics forward;
  ValueStatistics backward;
  for (size_t i = 0; i < parts.size(); ++i) {
    forward.Merge(parts[i]);
    backward.Merge(parts[parts.size() - 1 - i]);
  }
  EXPECT_EQ(forward, backward);
  EXPECT_EQ(forward.histogram, StatisticsOf(all).histogram);
}

TEST(Statistics, KeepSentinelsOutOfRanges) {
  using Limits = std::numeric_limits<float>;
  for (const float sentinel : {Limits::lowest(), -Limits::infinity()}) {
    ValueStatistics seen = StatisticsOf({-2, 3, sentinel, 1});
    seen.Merge(StatisticsOf({-1, 4, 1, 1}));
    EXPECT_TRUE(seen.HasSentinels());
    EXPECT_EQ(seen.Extremes(), (Range{-2, 4}));
    EXPECT_EQ(seen.histogram.Total(), 7);
  }
  EXPECT_EQ(StatisticsOf({-1, Limits::max()}).Extremes(), (Range{-1, Limits::max()}));
}

TEST(Statistics, TakeTheEndsOfFloat32AndRefuseWhatLiesBeyond) {
  using Limits = std::numeric_limits<float>;
  for (const float end : {9e29F, Limits::denorm_min()}) {
    std::vector<float> values(300, end);
    values[7] = -end;
    EXPECT_EQ(StatisticsOf(values).Extremes(), (Range{-end, end}));
    EXPECT_EQ(StatisticsOf(values).histogram.Total(), 300);
  }
  for (const float bad : {Limits::quiet_NaN(), Limits::infinity()}) {
    for (const int place : {0, 17, 36}) {
      std::vector<float> values(37, 1);
      values[place] = bad;
      EXPECT_FALSE(ValueStatistics::Of(values.data(), {37}, Layout::kPlain));
      EXPECT_FALSE(ValueStatistics::Of(values.data(), {1, 37}, Layout::kPlain));
    }
  }
}

TEST(Statistics, PoolChannelsWhoseNumberVaries) {
  ValueStatistics seen = StatisticsOf(Tensor({1, 2}, std::vector<float>{1, 2}));
  seen.Merge(StatisticsOf(Tensor({1, 3}, std::vector<float>{-4, 5, 6})));
  ASSERT_EQ(seen.channels.size(), 1);
  EXPECT_EQ(seen.Extremes(), (Range{-4, 6}));
  EXPECT_EQ(seen.ChannelMeans()[0], 2);
}

TEST(RangeSearch, EntropyMatchesMxnet) {
  struct Case {
    int bins, levels;
    bool one_sided;
    int reach;
    double divergence;
  };
  for (const Case& known : {Case{401, 31, false, 91, 0.12237}, Case{401, 63, true, 125, 0.03732},
                            Case{8001, 255, false, 192, 0.01942}}) {
    std::vector<uint64_t> counts(known.bins);
    const int centre = known.bins / 2;
    for (int j = known.one_sided ? centre : 0; j < known.bins; ++j) {
      const uint64_t distance = std::abs(j - centre) + 10;
      counts[j] = 100'000'000 / (distance * distance * distance) * (1 + j % 3) + (j % 97 == 0);
    }
    const EntropyWindow window = SearchEntropyWindow(counts, known.levels);
    EXPECT_EQ(window.reach, known.reach);
    EXPECT_NEAR(window.divergence, known.divergence, 1e-5);
  }
}

TEST(RangeSearch, PercentileCutsEachEnd) {
  std::vector<float> values;
  for (int i = -1000; i < 3000; ++i) values.push_back(static_cast<float>(i) + 0.5F);
  EXPECT_EQ(Search(CalibMode::kPercentile, values, 99), (Range{-960, 2960}));
  EXPECT_EQ(Search(CalibMode::kPercentile, values, 100), (Range{-999.5, 2999.5}));
  EXPECT_EQ(ClippedShare(StatisticsOf(values).histogram, {-960, 2959.9F}), 0.02);
}

TEST(RangeSearch, MseTradesClippingAgainstRounding) {
  // Four million values gain more from a finer step than one loses by being clipped.
  ValueStatistics seen = StatisticsOf({2.0F});
  const ValueStatistics bulk = StatisticsOf(RandomFloats({40'000}, 3, 0, 1));
  for (int i = 0; i < 100; ++i) seen.Merge(bulk);
  // The least of n (r / 255)^2 / 12 + 4 (2 - r)^2 lies at r = 0.88, so the bulk's own end wins.
  EXPECT_NEAR(SearchRange({CalibMode::kMse}, seen.histogram, seen.Extremes(), DType::kUInt8).max, 1,
              0.04);
}

TEST(RangeSearch, MseLeavesDataOnItsGrid) {
  std::vector<float> pixels;
  for (int i = 0; i < 5000; ++i) pixels.push_back(static_cast<float>(i % 256 - 127) / 128);
  EXPECT_EQ(Search(CalibMode::kMse, pixels), (Range{-127.0F / 128, 1}));
}

TEST(RangeSearch, EveryModeHoldsAConstant) {
  for (const CalibMode mode :
       {CalibMode::kNaive, CalibMode::kEntropy, CalibMode::kPercentile, CalibMode::kMse}) {
    EXPECT_EQ(Search(mode, std::vector(500, 0.0F), 99), Range());
    EXPECT_EQ(Search(mode, std::vector(500, 0.7F), 99), (Range{0, 0.7F}));
    EXPECT_EQ(Search(mode, std::vector(500, -3.0F), 99), (Range{-3, 0}));
  }
}

}  // namespace
}  // namespace octavo
