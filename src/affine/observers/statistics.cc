#include "affine/observers/statistics.h"

#include <cmath>
#include <mutex>

#include "kernels/affine/runs.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "affine/observers/statistics.cc"
#include <hwy/foreach_target.h>

// Must follow foreach_target.h.
#include "kernels/affine/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::affine::HWY_NAMESPACE {
namespace {

void AddValue(float value, Extremes& extremes) {
  extremes.Merge(std::isfinite(value) ? Extremes{.range = {value, value}}
                                      : Extremes{.not_finite = 1, .has_nan = std::isnan(value)});
}

/// `extremes` has one entry a channel.
void AddRunExtremes(const float* tensor, Run run, Extremes* extremes) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const float* values = tensor + run.offset;
  int64_t i = 0;
  if (!run.crosses_channels && run.count >= lanes) {
    Extremes& found = extremes[run.channel];
    auto low = hn::Set(d, found.range.min);
    auto high = hn::Set(d, found.range.max);
    for (; i + lanes <= run.count; i += lanes) {
      const auto value = hn::LoadU(d, values + i);
      if (HWY_LIKELY(hn::AllTrue(d, hn::IsFinite(value)))) {
        low = hn::Min(low, value);
        high = hn::Max(high, value);
      } else {
        for (int64_t lane = 0; lane < lanes; ++lane) AddValue(values[i + lane], found);
      }
    }
    found.Merge({.range = {hn::ReduceMin(d, low), hn::ReduceMax(d, high)}});
  }
  for (; i < run.count; ++i) AddValue(values[i], extremes[run.ChannelOf(i)]);
}

/// Writes whole vectors. Values outside the range get the index `bins`.
void FindBins(const float* values, int64_t count, Range range, int32_t bins, int32_t* indices) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> di;
  // A power of two changes no index, and keeps the products of a huge range finite.
  const float shrink = std::max(-range.min, range.max) > 0x1p100F ? 0x1p-30F : 1.0F;
  const float width = range.max * shrink - range.min * shrink;
  const auto origin = hn::Set(d, range.min * shrink);
  const auto bin_count = hn::Set(d, static_cast<float>(bins));
  const auto last = hn::Set(d, static_cast<float>(bins - 1));
  for (int64_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto value = LoadUpTo(d, values + i, count - i);
    const auto inside =
        hn::And(hn::Ge(value, hn::Set(d, range.min)), hn::Le(value, hn::Set(d, range.max)));
    const auto distance = hn::Sub(hn::Mul(value, hn::Set(d, shrink)), origin);
    const auto place = width > 0 ? hn::Div(hn::Mul(distance, bin_count), hn::Set(d, width))
                                 : hn::Mul(bin_count, hn::Set(d, 0.5F));
    const auto index = hn::IfThenElse(inside, hn::Min(place, last), bin_count);
    hn::StoreU(hn::ConvertInRangeTo(di, index), di, indices + i);
  }
}

}  // namespace
}  // namespace octavo::affine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::affine {

HWY_EXPORT(AddRunExtremes);
HWY_EXPORT(FindBins);

std::vector<Extremes> ExtremesAlong(const Tensor& x, std::optional<int> axis) {
  const AxisSplit split = AxisSplit::Of(x.shape(), axis);
  const float* values = x.values<float>().data();
  std::vector<Extremes> found(AvailableThreads() * split.channels);
  ForEachRun(split, [&](Run run, int part) {
    OCTAVO_DISPATCH(AddRunExtremes)(values, run, &found[part * split.channels]);
  });
  for (size_t i = split.channels; i < found.size(); ++i) found[i % split.channels].Merge(found[i]);
  found.resize(split.channels);
  return found;
}

void AddToBins(std::span<const float> values, Range range, std::span<double> bins) {
  constexpr int64_t kBlock = 1024;
  constexpr int64_t kValuesPerThread = 1 << 16;
  // Neighbours count in tables of their own, so that a run of equal values, as after a ReLU, does
  // not wait on one counter. With four, 32 bits also hold the counts of the largest tensor.
  constexpr int kTables = 4;
  const auto bin_count = static_cast<int32_t>(bins.size());
  const size_t stride = bins.size() + 1;
  std::mutex mutex;
  ParallelFor(std::ssize(values), kValuesPerThread, [&](int64_t begin, int64_t end, int) {
    std::vector<uint32_t> counts(kTables * stride);
    int32_t indices[kBlock];
    for (int64_t start = begin; start < end; start += kBlock) {
      const int64_t count = std::min(kBlock, end - start);
      OCTAVO_DISPATCH(FindBins)(&values[start], count, range, bin_count, indices);
      std::fill(indices + count, indices + RoundUp(count, kTables), bin_count);
      for (int64_t i = 0; i < count; i += kTables) {
#pragma GCC unroll kTables
        for (int table = 0; table < kTables; ++table) ++counts[table * stride + indices[i + table]];
      }
    }
    const std::scoped_lock lock(mutex);
    for (int table = 0; table < kTables; ++table) {
      for (size_t bin = 0; bin < bins.size(); ++bin) bins[bin] += counts[table * stride + bin];
    }
  });
}

}  // namespace octavo::affine
#endif
