// Highway includes this once for each target, so it has a toggle in place of a guard.
#if defined(OCTAVO_QUANTIZATION_CODES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_QUANTIZATION_CODES_INL_H_
#undef OCTAVO_QUANTIZATION_CODES_INL_H_
#else
#define OCTAVO_QUANTIZATION_CODES_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <limits>

#include "kernels/codes/codes.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE::codes {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using WordTag = hn::Rebind<uint32_t, FloatTag>;
using ByteTag = hn::Rebind<uint8_t, FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Words = hn::Vec<WordTag>;
using Bytes = hn::Vec<ByteTag>;

inline constexpr int64_t kLanes = hn::MaxLanes(FloatTag());
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// How much of a vector a step of a loop covers.
struct Whole {};
struct Tail {
  size_t lanes;
};

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> LoadSome(Tag tag, const T* from, Whole /*extent*/) {
  return hn::LoadU(tag, from);
}
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> LoadSome(Tag tag, const T* from, Tail extent) {
  return hn::LoadN(tag, from, extent.lanes);
}
template <class Tag, class T>
HWY_INLINE void StoreSome(hn::Vec<Tag> vector, Tag tag, T* to, Whole /*extent*/) {
  hn::StoreU(vector, tag, to);
}
template <class Tag, class T>
HWY_INLINE void StoreSome(hn::Vec<Tag> vector, Tag tag, T* to, Tail extent) {
  hn::StoreN(vector, tag, to, extent.lanes);
}

/// Calls `step(index, extent)` for each vector of floats in [0, count).
template <class Step>
HWY_INLINE void ForEachVector(int64_t count, const Step& step) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) step(i, Whole());
  if (i < count) step(i, Tail{static_cast<size_t>(count - i)});
}

HWY_INLINE Floats Splat(float value) { return hn::Set(FloatTag(), value); }

/// Reads 8-bit codes as floats, less their zero point.
class CodeReader {
 public:
  using Element = uint8_t;

  // A byte in the low bits of 2^23 is 2^23 + byte, so one xor both converts and flips the sign.
  HWY_INLINE CodeReader(DType dtype, int32_t zero_point)
      : mask_(hn::Set(WordTag(), 0x4B000000U | SignFlip(dtype))),
        zero_(Splat(0x1p23F + static_cast<float>(Unsigned(zero_point, dtype)))) {}

  template <class Extent>
  HWY_INLINE Floats Read(const uint8_t* from, Extent extent) const {
    const Words words = hn::PromoteTo(WordTag(), LoadSome(ByteTag(), from, extent));
    return hn::Sub(hn::BitCast(FloatTag(), hn::Xor(words, mask_)), zero_);
  }

 private:
  Words mask_;
  Floats zero_;
};

/// Clamps floats that count steps from the zero point, rounds them half to even and writes codes.
/// NaN gives the lowest.
class CodeWriter {
 public:
  using Element = uint8_t;

  HWY_INLINE CodeWriter(DType dtype, int32_t zero_point, float low = -kInfinity,
                        float high = kInfinity)
      : low_(Splat(Representable(low, Unsigned(zero_point, dtype)))),
        high_(Splat(Representable(high, Unsigned(zero_point, dtype)))),
        zero_point_(hn::Set(ByteTag(), static_cast<uint8_t>(zero_point))),
        unsigned_zero_(static_cast<int16_t>(Unsigned(zero_point, dtype))),
        flip_(SignFlip(dtype)) {}

  HWY_INLINE Bytes Encode(Floats steps) const {
    // Floats near 1.5 * 2^23 are one apart, so the sum has the rounded value in its low bits.
    const Floats rounded = hn::Add(hn::Min(hn::Max(steps, low_), high_), Splat(0x1.8p23F));
    return hn::Add(hn::TruncateTo(ByteTag(), hn::BitCast(WordTag(), rounded)), zero_point_);
  }
  template <class Extent>
  HWY_INLINE void Write(Floats steps, uint8_t* to, Extent extent) const {
    StoreSome(Encode(steps), ByteTag(), to, extent);
  }
  /// Writes `steps(index, extent)` for each vector of [0, count).
  template <class Steps>
  HWY_INLINE void WriteRun(int64_t count, uint8_t* to, const Steps& steps) const {
    int64_t i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    // Narrowing four vectors together takes a quarter of the shuffles.
    const hn::ScalableTag<int32_t> i32;
    const hn::ScalableTag<int16_t> i16;
    const hn::ScalableTag<uint8_t> u8;
    // x86 packs within each 16-byte block.
    alignas(64) static constexpr auto kOrder = [] {
      constexpr int32_t kBlocks = kLanes / 4;
      std::array<int32_t, kLanes> lanes = {};
      for (int32_t lane = 0; lane < kLanes; ++lane)
        lanes[lane] = lane % kBlocks * 4 + lane / kBlocks;
      return lanes;
    }();
    const auto order = hn::SetTableIndices(i32, kOrder.data());
    const auto pair = [&](int64_t at) HWY_ATTR {
      const auto rounded = [&](int64_t index) HWY_ATTR {
        return hn::NearestIntInRange(i32, hn::Min(hn::Max(steps(index, Whole()), low_), high_));
      };
      return hn::Add(hn::ReorderDemote2To(i16, rounded(at), rounded(at + kLanes)),
                     hn::Set(i16, unsigned_zero_));
    };
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
      const auto packed = hn::ReorderDemote2To(u8, pair(i), pair(i + 2 * kLanes));
      const auto bytes = hn::TableLookupLanes(hn::BitCast(i32, packed), order);
      hn::StoreU(hn::Xor(hn::BitCast(u8, bytes), hn::Set(u8, flip_)), u8, to + i);
    }
#endif
    ForEachVector(count - i, [&](int64_t rest, auto extent) HWY_ATTR {
      Write(steps(i + rest, extent), to + i + rest, extent);
    });
  }

 private:
  static HWY_INLINE float Representable(float steps, int32_t zero) {
    return HWY_MIN(HWY_MAX(steps, static_cast<float>(-zero)), static_cast<float>(255 - zero));
  }

  Floats low_;
  Floats high_;
  Bytes zero_point_;
  int16_t unsigned_zero_;
  uint8_t flip_;
};

/// CodeWriter's counterpart for a float32 output.
class FloatWriter {
 public:
  using Element = float;

  HWY_INLINE explicit FloatWriter(float low = -kInfinity, float high = kInfinity)
      : low_(Splat(low)), high_(Splat(high)) {}

  template <class Extent>
  HWY_INLINE void Write(Floats values, float* to, Extent extent) const {
    StoreSome(hn::Min(high_, hn::Max(low_, values)), FloatTag(), to, extent);
  }
  template <class Values>
  HWY_INLINE void WriteRun(int64_t count, float* to, const Values& values) const {
    ForEachVector(
        count, [&](int64_t i, auto extent) HWY_ATTR { Write(values(i, extent), to + i, extent); });
  }

 private:
  Floats low_;
  Floats high_;
};

}  // namespace octavo::HWY_NAMESPACE::codes
HWY_AFTER_NAMESPACE();

#endif
