#include "kernels/float/vector_math.h"

#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/float/vector_math.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

/// Highway's functions hold on a range alone. Past this bound e^x overflows or underflows anyway.
HWY_INLINE Vector Bounded(Vector x, float bound) {
  return hn::Clamp(x, hn::Set(Tag(), -bound), hn::Set(Tag(), bound));
}

HWY_INLINE Vector Exp(Vector x) { return hn::Exp(Tag(), Bounded(x, 105)); }

HWY_INLINE Vector Sigmoid(Vector x) {
  const Vector one = hn::Set(Tag(), 1);
  return hn::Div(one, hn::Add(one, Exp(hn::Neg(x))));
}

HWY_INLINE Vector Tanh(Vector x) { return hn::Tanh(Tag(), Bounded(x, 20)); }

template <Vector (*kFunction)(Vector)>
HWY_INLINE void Map(const float* x, float* y, int64_t count) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(Tag()));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const Vector v = hn::LoadU(Tag(), x + i);
    hn::StoreU(hn::IfThenElse(hn::IsNaN(v), v, kFunction(v)), Tag(), y + i);
  }
  if (i == count) return;
  const Vector v = hn::LoadN(Tag(), x + i, count - i);
  hn::StoreN(hn::IfThenElse(hn::IsNaN(v), v, kFunction(v)), Tag(), y + i, count - i);
}

void MapExp(const float* x, float* y, int64_t count) { Map<Exp>(x, y, count); }
void MapSigmoid(const float* x, float* y, int64_t count) { Map<Sigmoid>(x, y, count); }
void MapTanh(const float* x, float* y, int64_t count) { Map<Tanh>(x, y, count); }

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(MapExp);
HWY_EXPORT(MapSigmoid);
HWY_EXPORT(MapTanh);

void ExpFloats(const float* x, float* y, int64_t count) { OCTAVO_DISPATCH(MapExp)(x, y, count); }

void SigmoidFloats(const float* x, float* y, int64_t count) {
  OCTAVO_DISPATCH(MapSigmoid)(x, y, count);
}

void TanhFloats(const float* x, float* y, int64_t count) { OCTAVO_DISPATCH(MapTanh)(x, y, count); }

}  // namespace octavo
#endif
