#if defined(OCTAVO_KERNELS_MULTIPLY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_MULTIPLY_INL_H_
#undef OCTAVO_KERNELS_MULTIPLY_INL_H_
#else
#define OCTAVO_KERNELS_MULTIPLY_INL_H_
#endif

#include <hwy/highway.h>

#include "kernels/convolution/vector_kernels.h"

// Arrays of vectors stay in registers only if every loop over them is unrolled.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `index`.
#define OCTAVO_UNROLLED(index, count) \
  _Pragma("GCC unroll 32") for (int index = 0; index < (count); ++index)
// NOLINTEND(bugprone-macro-parentheses)

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<int32_t> kInt32;
inline constexpr hn::ScalableTag<int16_t> kInt16;
inline constexpr hn::ScalableTag<int8_t> kInt8;
inline constexpr hn::ScalableTag<uint8_t> kUInt8;
inline constexpr hn::ScalableTag<float> kFloat;
using Sums = hn::Vec<decltype(kInt32)>;
using Words = hn::Vec<decltype(kInt16)>;
using Bytes = hn::Vec<decltype(kUInt8)>;
using Floats = hn::Vec<decltype(kFloat)>;

inline constexpr int kLanes = hn::MaxLanes(kInt32);
inline constexpr int kVectorBytes = 4 * kLanes;
inline constexpr bool kVnni = HWY_TARGET <= HWY_AVX3_DL;
inline constexpr bool kAvx512 = HWY_TARGET <= HWY_AVX3;

/// Keeps the compiler from putting off or regrouping additions, which spills the sums.
template <class Vector>
HWY_INLINE Vector Pinned(Vector sums) {
  asm volatile("" : "+v"(sums.raw));
  return sums;
}

/// In place, which saves GCC's copies between registers.
HWY_INLINE Sums Accumulate(Sums sums, Sums terms) {
  if constexpr (kLanes == 4) return Pinned(hn::Add(sums, terms));
  asm volatile("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(terms.raw));
  return sums;
}

HWY_INLINE Sums BroadcastFourBytes(const void* bytes) {
  int32_t lane;
  std::memcpy(&lane, bytes, sizeof lane);
  return hn::Set(kInt32, lane);
}

HWY_INLINE Sums LoadLanes(const void* lanes) {
  return hn::BitCast(kInt32, hn::Load(kUInt8, static_cast<const uint8_t*>(lanes)));
}

/// Reads the lanes as a matrix of kRows rows, and transposes it.
template <int kRows>
HWY_INLINE Bytes Transposed(Bytes bytes) {
  if constexpr (kRows == 1 || kRows == kLanes) return bytes;
  alignas(64) static constexpr auto kOrder = [] {
    std::array<int32_t, kLanes> order = {};
    for (int i = 0; i < kLanes; ++i) order[i] = i % kRows * (kLanes / kRows) + i / kRows;
    return order;
  }();
  return hn::BitCast(kUInt8, hn::TableLookupLanes(hn::BitCast(kInt32, bytes),
                                                  hn::SetTableIndices(kInt32, kOrder.data())));
}

/// Two int16 products in each lane. Sums wrap around.
HWY_INLINE Sums AddWordProducts(Sums sums, Sums a, Sums b) {
  const Words x = hn::BitCast(kInt16, a);
  const Words y = hn::BitCast(kInt16, b);
  if constexpr (!kVnni) return Accumulate(sums, hn::WidenMulPairwiseAdd(kInt32, x, y));
  Sums unused_on_x86 = hn::Zero(kInt32);
  return Pinned(hn::ReorderWidenMulAccumulate(kInt32, x, y, sums, unused_on_x86));
}

/// The sums of neighbouring uint8 * int8 products, which saturate.
HWY_INLINE Words PairProducts(Sums codes, Sums weights) {
  return hn::SatWidenMulPairwiseAdd(kInt16, hn::BitCast(kUInt8, codes),
                                    hn::BitCast(kInt8, weights));
}

/// The same with the weights left in memory, for a loop that is one register short.
HWY_INLINE Words PairProductsFromMemory(Sums codes, const int8_t* weights) {
  if constexpr (HWY_TARGET != HWY_AVX2) return PairProducts(codes, LoadLanes(weights));
  Words products;
  asm volatile("vpmaddubsw %2, %1, %0"
               : "=v"(products.raw)
               : "v"(codes.raw), "m"(*reinterpret_cast<const int8_t (*)[kVectorBytes]>(weights)));
  return products;
}

/// The sums of neighbouring words.
HWY_INLINE Sums Widened(Words words) {
  return hn::WidenMulPairwiseAdd(kInt32, words, hn::Set(kInt16, 1));
}

/// Four uint8 * int8 products in each lane. Without VNNI the weights must obey the pair rule.
HWY_INLINE Sums AddByteProducts(Sums sums, Sums codes, Sums weights) {
  if constexpr (kVnni) {
    return Pinned(hn::SumOfMulQuadAccumulate(kInt32, hn::BitCast(kUInt8, codes),
                                             hn::BitCast(kInt8, weights), sums));
  } else {
    return Accumulate(sums, Widened(PairProducts(codes, weights)));
  }
}

HWY_INLINE void Advance(Lookahead& lookahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may pass the end, as no pointer may.
  __builtin_prefetch(reinterpret_cast<const void*>(lookahead.address), 0, 2);
  lookahead.address += lookahead.stride;
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
