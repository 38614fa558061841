// Vector helpers. Highway includes this once for each target.
#if defined(OCTAVO_AFFINE_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_AFFINE_LANES_INL_H_
#undef OCTAVO_AFFINE_LANES_INL_H_
#else
#define OCTAVO_AFFINE_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace octavo::affine::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A whole vector if `left` elements hold one. Otherwise those, followed by zeros.
template <class D>
HWY_INLINE hn::Vec<D> LoadUpTo(D d, const hn::TFromD<D>* from, size_t left) {
  return HWY_LIKELY(left >= hn::Lanes(d)) ? hn::LoadU(d, from) : hn::LoadN(d, from, left);
}

template <class D>
HWY_INLINE void StoreUpTo(hn::Vec<D> values, D d, hn::TFromD<D>* to, size_t left) {
  if (HWY_LIKELY(left >= hn::Lanes(d))) {
    hn::StoreU(values, d, to);
  } else {
    hn::StoreN(values, d, to, left);
  }
}

/// Converts lanes to a float type that may be wider, narrower or the same.
template <class D, class V>
HWY_INLINE hn::Vec<D> CastLanes(D d, V values) {
  if constexpr (sizeof(hn::TFromD<D>) > sizeof(hn::TFromV<V>)) {
    return hn::PromoteTo(d, values);
  } else if constexpr (sizeof(hn::TFromD<D>) < sizeof(hn::TFromV<V>)) {
    return hn::DemoteTo(d, values);
  } else {
    return values;
  }
}

/// a * b + c with one rounding. Highway's MulAdd rounds twice where the CPU has no FMA.
template <class D>
HWY_INLINE hn::Vec<D> FusedMulAdd([[maybe_unused]] D d, hn::Vec<D> a, hn::Vec<D> b, hn::Vec<D> c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  hn::TFromD<D> lanes[3][hn::MaxLanes(D())];
  hn::StoreU(a, d, lanes[0]);
  hn::StoreU(b, d, lanes[1]);
  hn::StoreU(c, d, lanes[2]);
  for (size_t i = 0; i < hn::Lanes(d); ++i) {
    lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  }
  return hn::LoadU(d, lanes[0]);
#endif
}

}  // namespace octavo::affine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
