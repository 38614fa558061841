#include "kernels/float/direct_tiles.h"

#include <algorithm>

#include "core/shape.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/float/direct_tiles.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<float>;
/// For so few filters that they would leave half of a wide vector idle.
using Narrow = hn::CappedTag<float, 8>;

/// The sums of a tile fill 24 of 32 registers, or 12 of 16.
constexpr int kMostVectors = HWY_MAX_BYTES >= 64 ? 4 : 2;

FilterBlocking Blocking(int64_t filters) {
  const auto narrow = static_cast<int64_t>(hn::MaxLanes(Narrow()));
  const auto lanes = filters <= narrow ? narrow : static_cast<int64_t>(hn::MaxLanes(Full()));
  return {lanes, lanes * kMostVectors};
}

/// One block of filters, starting at `first`, over all the windows.
template <class Tag, int kVectors>
HWY_NOINLINE void RunBlock(const DirectTiles& work, int64_t first,
                           std::span<const float* const> windows, float* output) {
  // Eight sums in flight hide the latency of a multiply-add.
  constexpr int kPixels = kVectors == 1 ? 8 : 6;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Tag()));
  const Tag d;
  const int64_t last_lanes = std::min(kLanes, work.filters - first - (kVectors - 1) * kLanes);
  const int64_t last_window = std::ssize(windows) - 1;
  const int64_t pixel_stride = work.pixel_stride;
  HWY_ALIGN float bias[kVectors * kLanes] = {};
  if (work.bias != nullptr)
    std::copy_n(work.bias + first, (kVectors - 1) * kLanes + last_lanes, bias);

  for (int64_t pixel = 0; pixel <= last_window; pixel += kPixels) {
    const float* sources[kPixels];
    hn::Vec<Tag> sums[kPixels][kVectors];
    HWY_UNROLL(8)
    for (int p = 0; p < kPixels; ++p) {
      sources[p] = windows[std::min(pixel + p, last_window)];
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) sums[p][v] = hn::Load(d, bias + v * kLanes);
    }

    const float* weights = work.weights + first * std::ssize(work.offsets);
    for (const int64_t offset : work.offsets) {
      hn::Vec<Tag> row[kVectors];
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) row[v] = hn::Load(d, weights + v * kLanes);
      weights += kVectors * kLanes;
      HWY_UNROLL(8)
      for (int p = 0; p < kPixels; ++p) {
        const hn::Vec<Tag> x = hn::Set(d, sources[p][offset]);
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) sums[p][v] = hn::MulAdd(x, row[v], sums[p][v]);
      }
    }

    const hn::Vec<Tag> low = hn::Set(d, work.low);
    const hn::Vec<Tag> high = hn::Set(d, work.high);
    HWY_UNROLL(8)
    for (int p = 0; p < kPixels; ++p) {
      float* target = output + std::min(pixel + p, last_window) * pixel_stride + first;
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        // x86 gives the second operand if either is NaN, so this order passes NaN on.
        const hn::Vec<Tag> y = hn::Min(high, hn::Max(low, sums[p][v]));
        if (v + 1 < kVectors || last_lanes == kLanes) {
          hn::StoreU(y, d, target + v * kLanes);
        } else {
          hn::StoreN(y, d, target + v * kLanes, last_lanes);
        }
      }
    }
  }
}

void RunTiles(const DirectTiles& work, std::span<const float* const> windows, float* output) {
  const auto [lanes, block] = Blocking(work.filters);
  if (work.filters <= static_cast<int64_t>(hn::MaxLanes(Narrow()))) {
    return RunBlock<Narrow, 1>(work, 0, windows, output);
  }
  constexpr decltype(&RunBlock<Full, 1>) kByVectors[] = {RunBlock<Full, 1>, RunBlock<Full, 2>,
                                                         RunBlock<Full, std::min(3, kMostVectors)>,
                                                         RunBlock<Full, kMostVectors>};
  for (int64_t first = 0; first < work.filters; first += block) {
    kByVectors[CeilDiv(std::min(block, work.filters - first), lanes) - 1](work, first, windows,
                                                                          output);
  }
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(Blocking);
HWY_EXPORT(RunTiles);

FilterBlocking DirectBlocking(int64_t filters) { return OCTAVO_DISPATCH(Blocking)(filters); }

void DirectTiles::Run(std::span<const float* const> windows, float* output) const {
  OCTAVO_DISPATCH(RunTiles)(*this, windows, output);
}

}  // namespace octavo
#endif
