#include "calibration/scan.h"

#include <algorithm>

#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "calibration/scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Sums are in double precision, which finite floats cannot overflow.
using DoubleTag = hn::ScalableTag<double>;
using HalfTag = hn::Rebind<float, DoubleTag>;
constexpr int64_t kDoubles = hn::MaxLanes(DoubleTag());

void TakeOne(float value, const ChannelTotals& totals, int64_t channel) {
  totals.min[channel] = std::min(totals.min[channel], value);
  totals.max[channel] = std::max(totals.max[channel], value);
  totals.sum[channel] += value;
}

void TakeRun(const float* values, int64_t count, const ChannelTotals& totals, int64_t channel) {
  auto low = hn::Set(HalfTag(), totals.min[channel]);
  auto high = hn::Set(HalfTag(), totals.max[channel]);
  auto sum = hn::Zero(DoubleTag());
  int64_t i = 0;
  for (; i + kDoubles <= count; i += kDoubles) {
    const auto x = hn::LoadU(HalfTag(), values + i);
    low = hn::Min(low, x);
    high = hn::Max(high, x);
    sum = hn::Add(sum, hn::PromoteTo(DoubleTag(), x));
  }
  totals.min[channel] = hn::ReduceMin(HalfTag(), low);
  totals.max[channel] = hn::ReduceMax(HalfTag(), high);
  totals.sum[channel] += hn::ReduceSum(DoubleTag(), sum);
  for (; i < count; ++i) TakeOne(values[i], totals, channel);
}

void TakePixel(const float* values, int64_t channels, ChannelTotals totals) {
  int64_t c = 0;
  for (; c + kDoubles <= channels; c += kDoubles) {
    const auto x = hn::LoadU(HalfTag(), values + c);
    hn::StoreU(hn::Min(hn::LoadU(HalfTag(), totals.min + c), x), HalfTag(), totals.min + c);
    hn::StoreU(hn::Max(hn::LoadU(HalfTag(), totals.max + c), x), HalfTag(), totals.max + c);
    hn::StoreU(hn::Add(hn::LoadU(DoubleTag(), totals.sum + c), hn::PromoteTo(DoubleTag(), x)),
               DoubleTag(), totals.sum + c);
  }
  for (; c < channels; ++c) TakeOne(values[c], totals, c);
}

void Scan(const float* values, int64_t outer, int64_t channels, int64_t inner,
          const ChannelTotals& totals) {
  for (int64_t i = 0; i < outer; ++i, values += channels * inner) {
    if (inner == 1) {
      TakePixel(values, channels, totals);
    } else {
      for (int64_t c = 0; c < channels; ++c) TakeRun(values + c * inner, inner, totals, c);
    }
  }
}

void Count(const float* values, size_t size, float inverse_width, uint32_t* counts) {
  constexpr size_t kChunk = 1024;
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> ints;
  const size_t lanes = hn::Lanes(floats);
  const auto factor = hn::Set(floats, inverse_width);
  HWY_ALIGN int32_t indices[kChunk + hn::MaxLanes(floats)];
  for (size_t begin = 0; begin < size; begin += kChunk) {
    const size_t end = std::min(size, begin + kChunk);
    size_t found = 0;
    for (size_t i = begin; i < end; i += lanes) {
      const auto x = hn::LoadN(floats, values + i, end - i);
      const auto wanted = hn::RebindMask(ints, hn::Ne(x, hn::Zero(floats)));
      const auto index = hn::ConvertInRangeTo(ints, hn::Floor(hn::Mul(x, factor)));
      // Not CompressStore, whose instruction is very slow on AMD's cores.
      hn::StoreU(hn::Compress(index, wanted), ints, indices + found);
      found += hn::CountTrue(ints, wanted);
    }
    for (size_t i = 0; i < found; ++i) ++counts[indices[i]];
  }
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(Scan);
HWY_EXPORT(Count);

void ScanChannels(const float* values, int64_t outer, int64_t channels, int64_t inner,
                  const ChannelTotals& totals) {
  OCTAVO_DISPATCH(Scan)(values, outer, channels, inner, totals);
}

void CountInBins(std::span<const float> values, float inverse_width, uint32_t* counts) {
  OCTAVO_DISPATCH(Count)(values.data(), values.size(), inverse_width, counts);
}

}  // namespace octavo
#endif
