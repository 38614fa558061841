#include "kernels/codes/convert.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <mutex>

#include "core/check.h"
#include "core/layout.h"
#include "core/parallel.h"
#include "core/range.h"
#include "core/shape.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes/convert.cc"
#include <hwy/foreach_target.h>

#include "kernels/codes/codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

using namespace codes;  // NOLINT(google-build-using-namespace)

HWY_FLATTEN bool QuantizeRun(const float* values, uint8_t* bytes, int64_t count, DType dtype,
                             QuantParams params, float offset) {
  const CodeWriter writer(dtype, params.zero_point);
  const Floats inverse = Splat(1.0F / params.scale);
  auto nans = hn::MaskFalse(FloatTag());
  writer.WriteRun(count, bytes, [=, &nans](int64_t i, auto extent) HWY_ATTR {
    const Floats x = hn::Add(LoadSome(FloatTag(), values + i, extent), Splat(offset));
    nans = hn::Or(nans, hn::IsNaN(x));
    return hn::Mul(x, inverse);
  });
  return !hn::AllFalse(FloatTag(), nans);
}

HWY_FLATTEN bool RunHasNan(const float* values, int64_t count) {
  const FloatTag tag;
  auto nans = hn::MaskFalse(tag);
  const auto load = [=](int64_t at) HWY_ATTR { return hn::LoadU(tag, values + at); };
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    nans = hn::Or(nans, hn::Or(hn::IsEitherNaN(load(i), load(i + kLanes)),
                               hn::IsEitherNaN(load(i + 2 * kLanes), load(i + 3 * kLanes))));
  }
  return !hn::AllFalse(tag, nans) ||
         std::any_of(values + i, values + count, [](float x) { return std::isnan(x); });
}

/// Quantizes `pixels` values of each channel, whose planes lie `plane` apart, and interleaves them.
HWY_FLATTEN bool QuantizePixels(const float* values, uint8_t* bytes, int64_t pixels,
                                int64_t channels, int64_t plane, DType dtype, QuantParams params,
                                float offset) {
  const CodeWriter writer(dtype, params.zero_point);
  const Floats inverse = Splat(1.0F / params.scale);
  int64_t pixel = 0;
  auto nans = hn::MaskFalse(FloatTag());
  const auto encode = [&](int64_t channel) HWY_ATTR {
    const Floats x = hn::LoadU(FloatTag(), values + channel * plane + pixel);
    nans = hn::Or(nans, hn::IsNaN(x));
    return writer.Encode(hn::Mul(hn::Add(x, Splat(offset)), inverse));
  };
  for (; pixel + kLanes <= pixels; pixel += kLanes) {
    uint8_t* to = bytes + pixel * channels;
    if (channels == 3) {
      hn::StoreInterleaved3(encode(0), encode(1), encode(2), ByteTag(), to);
      continue;
    }
    HWY_ALIGN uint8_t tile[4 * kLanes];
    int64_t c = 0;
    for (; c + 4 <= channels; c += 4) {
      hn::StoreInterleaved4(encode(c), encode(c + 1), encode(c + 2), encode(c + 3), ByteTag(),
                            tile);
      for (int64_t i = 0; i < kLanes; ++i) std::memcpy(to + i * channels + c, tile + 4 * i, 4);
    }
    for (; c < channels; ++c) {
      hn::Store(encode(c), ByteTag(), tile);
      for (int64_t i = 0; i < kLanes; ++i) to[i * channels + c] = tile[i];
    }
  }
  bool saw_nan = !hn::AllFalse(FloatTag(), nans);
  for (; pixel < pixels; ++pixel) {
    for (int64_t c = 0; c < channels; ++c) {
      saw_nan |= std::isnan(values[c * plane + pixel]);
      bytes[pixel * channels + c] =
          static_cast<uint8_t>(QuantizeValue(values[c * plane + pixel] + offset, params, dtype));
    }
  }
  return saw_nan;
}

HWY_FLATTEN void DequantizeRun(const uint8_t* bytes, float* values, int64_t count, DType dtype,
                               QuantParams params) {
  const CodeReader reader(dtype, params.zero_point);
  const Floats scale = Splat(params.scale);
  const auto convert = [=](int64_t i, auto extent) HWY_ATTR {
    StoreSome(hn::Mul(reader.Read(bytes + i, extent), scale), FloatTag(), values + i, extent);
  };
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < 4; ++vector) convert(i + vector * kLanes, Whole());
  }
  ForEachVector(count - i, [=](int64_t rest, auto extent) HWY_ATTR { convert(i + rest, extent); });
}

/// Both ends are NaN if a value is not finite.
HWY_FLATTEN Range ExtremesOfRun(const float* values, int64_t count) {
  const FloatTag tag;
  const Floats first = Splat(values[0]);
  Floats low = first;
  Floats high = first;
  // x - x has no bit set unless x is infinite or NaN.
  Floats faults = hn::Zero(tag);
  const auto take = [&](Floats x) HWY_ATTR {
    low = hn::Min(low, x);
    high = hn::Max(high, x);
    faults = hn::Or(faults, hn::Sub(x, x));
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) take(hn::LoadU(tag, values + i));
  take(hn::LoadNOr(first, tag, values + i, static_cast<size_t>(count - i)));
  if (!hn::AllFalse(tag, hn::IsNaN(faults))) return {NAN, NAN};
  return {hn::ReduceMin(tag, low), hn::ReduceMax(tag, high)};
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(QuantizeRun);
HWY_EXPORT(RunHasNan);
HWY_EXPORT(QuantizePixels);
HWY_EXPORT(DequantizeRun);
HWY_EXPORT(ExtremesOfRun);

bool QuantizeValues(const float* values, void* codes, int64_t count, DType dtype,
                    QuantParams params, float offset) {
  std::atomic<bool> saw_nan = false;
  ParallelFor(count, kCodesPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
    if (OCTAVO_DISPATCH(QuantizeRun)(values + begin, static_cast<uint8_t*>(codes) + begin,
                                     end - begin, dtype, params, offset)) {
      saw_nan = true;
    }
  });
  return saw_nan;
}

bool QuantizeToChannelsLast(const float* values, void* codes, const Shape& shape, DType dtype,
                            QuantParams params, float offset) {
  if (!LayoutMatters(shape))
    return QuantizeValues(values, codes, NumElements(shape), dtype, params, offset);
  const int64_t channels = shape[1];
  const int64_t plane = Product(shape, 2, Rank(shape));
  const int64_t grain = kCodesPerThread / channels;
  std::atomic<bool> saw_nan = false;
  ParallelFor(shape[0] * plane, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
    while (begin < end) {
      const int64_t pixel = begin % plane;
      const int64_t pixels = std::min(end - begin, plane - pixel);
      if (OCTAVO_DISPATCH(QuantizePixels)(values + (begin - pixel) * channels + pixel,
                                          static_cast<uint8_t*>(codes) + begin * channels, pixels,
                                          channels, plane, dtype, params, offset)) {
        saw_nan = true;
      }
      begin += pixels;
    }
  });
  return saw_nan;
}

bool HasNan(const float* values, int64_t count) {
  std::atomic<bool> saw_nan = false;
  ParallelFor(count, 4 * kCodesPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
    if (OCTAVO_DISPATCH(RunHasNan)(values + begin, end - begin)) saw_nan = true;
  });
  return saw_nan;
}

void DequantizeValues(const void* codes, float* values, int64_t count, DType dtype,
                      QuantParams params) {
  ParallelFor(count, kCodesPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
    OCTAVO_DISPATCH(DequantizeRun)(static_cast<const uint8_t*>(codes) + begin, values + begin,
                                   end - begin, dtype, params);
  });
}

Range FindExtremes(const float* values, int64_t count) {
  if (count == 0) return {};
  std::mutex mutex;
  Range extremes{values[0], values[0]};
  ParallelFor(count, kCodesPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
    const Range of_chunk = OCTAVO_DISPATCH(ExtremesOfRun)(values + begin, end - begin);
    OCTAVO_REQUIRE(!std::isnan(of_chunk.min),
                   "cannot find a range: the data holds NaN or infinity");
    const std::scoped_lock lock(mutex);
    extremes = Union(extremes, of_chunk);
  });
  return extremes;
}

}  // namespace octavo
#endif
