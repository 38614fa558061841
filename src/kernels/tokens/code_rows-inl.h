#if defined(OCTAVO_KERNELS_CODE_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_CODE_ROWS_INL_H_
#undef OCTAVO_KERNELS_CODE_ROWS_INL_H_
#else
#define OCTAVO_KERNELS_CODE_ROWS_INL_H_
#endif

#include "kernels/tokens/row_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// A row as it is rounded, with or without its channel map.
template <bool kMapped>
struct RowToRound {
  const float* x;
  ChannelMap map;

  template <class Load>
  HWY_INLINE Floats Read(const Load& load) const {
    if constexpr (!kMapped) return load(x);
    return hn::MulAdd(load(x), load(map.gain), load(map.offset));
  }
  HWY_INLINE Floats At(int64_t i) const {
    return Read([i](const float* array) HWY_ATTR { return hn::LoadU(kFloat, array + i); });
  }
  /// Zeros past the end.
  HWY_INLINE Floats At(int64_t i, int64_t width) const {
    if (i >= width) return hn::Zero(kFloat);
    return Read([=](const float* array)
                    HWY_ATTR { return hn::LoadN(kFloat, array + i, width - i); });
  }
};

/// Widened to hold 0. Both ends are NaN if an entry is not finite.
template <class Row>
HWY_INLINE Range ExtremesOf(const Row& row, int64_t width) {
  Floats low = hn::Zero(kFloat);
  Floats high = low;
  // x - x has bits set only where x is not finite.
  Floats faults = low;
  int64_t i = 0;
  for (; i + 2 * kLanes <= width; i += 2 * kLanes) {
    const Floats a = row.At(i);
    const Floats b = row.At(i + kLanes);
    low = hn::Min(low, hn::Min(a, b));
    high = hn::Max(high, hn::Max(a, b));
    const Floats sum = hn::Add(a, b);
    faults = hn::Or(faults, hn::Sub(sum, sum));
  }
  for (; i < width; i += kLanes) {
    const Floats a = row.At(i, width);
    low = hn::Min(low, a);
    high = hn::Max(high, a);
    faults = hn::Or(faults, hn::Sub(a, a));
  }
  if (!hn::AllFalse(kFloat, hn::IsNaN(faults))) return {NAN, NAN};
  return {hn::ReduceMin(kFloat, low), hn::ReduceMax(kFloat, high)};
}

/// Rounds the four vectors that `at` gives.
template <class At>
HWY_INLINE void RoundVectors(const At& at, Floats inverse, Words zero_point, uint8_t* codes) {
  const auto steps = [&](int k) HWY_ATTR {
    return hn::NearestIntInRange(kInt32, hn::Mul(at(k * kLanes), inverse));
  };
  const Words low = hn::Add(hn::OrderedDemote2To(kInt16, steps(0), steps(1)), zero_point);
  const Words high = hn::Add(hn::OrderedDemote2To(kInt16, steps(2), steps(3)), zero_point);
  hn::Store(hn::OrderedDemote2To(kUInt8, low, high), kUInt8, codes);
}

template <class Row>
HWY_INLINE void RoundRow(const Row& row, int64_t width, CodeRow& result) {
  const Range range = ExtremesOf(row, width);
  if (std::isnan(range.min)) {
    result = {NAN, 0};
    std::memset(result.codes(), 0, CodeRow::Bytes(width) - sizeof(CodeRow));
    return;
  }
  const QuantParams params = ToQuantParams(range, DType::kUInt8);
  result = {params.scale, params.zero_point};
  const Floats inverse = Splat(1 / params.scale);
  const Words zero_point = hn::Set(kInt16, static_cast<int16_t>(params.zero_point));
  int64_t i = 0;
  for (; i + kVectorBytes <= width; i += kVectorBytes) {
    RoundVectors([&](int k) HWY_ATTR { return row.At(i + k); }, inverse, zero_point,
                 result.codes() + i);
  }
  if (i == width) return;
  RoundVectors([&](int k) HWY_ATTR { return row.At(i + k, width); }, inverse, zero_point,
               result.codes() + i);
}

HWY_FLATTEN inline void QuantizeRow(const float* x, int64_t width, ChannelMap map, CodeRow& row) {
  if (map.gain == nullptr) return RoundRow(RowToRound<false>{x}, width, row);
  RoundRow(RowToRound<true>{x, map}, width, row);
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
