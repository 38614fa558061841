#include "operator/quantization/channel_affine.h"

#include <algorithm>

#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operator/quantization/channel_affine.cc"
#include <hwy/foreach_target.h>

#include "operator/quantization/codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

using namespace codes;  // NOLINT(google-build-using-namespace)

HWY_INLINE Floats Leak(Floats value, Floats slope) {
  return hn::IfNegativeThenElse(value, hn::Mul(value, slope), value);
}

/// A row is one pixel's channels if `inner` is 1, and otherwise one channel's plane.
template <bool kHasSlope, class Writer>
HWY_INLINE void MapRows(const ChannelAffine affine, const Writer writer, const uint8_t* source,
                        void* output, int64_t begin, int64_t end) {
  const FloatTag tag;
  const CodeReader reader(affine.source_type, affine.source_zero_point);
  const int64_t width = affine.inner == 1 ? affine.channels : affine.inner;
  for (int64_t row = begin; row < end; ++row) {
    const uint8_t* from = source + row * width;
    auto* to = static_cast<Writer::Element*>(output) + row * width;
    if (affine.inner == 1) {
      ForEachVector(width, [&](int64_t c, auto extent) HWY_ATTR {
        Floats value =
            hn::MulAdd(LoadSome(tag, affine.multiplier + c, extent), reader.Read(from + c, extent),
                       LoadSome(tag, affine.offset + c, extent));
        if constexpr (kHasSlope) value = Leak(value, LoadSome(tag, affine.slope + c, extent));
        writer.Write(value, to + c, extent);
      });
    } else {
      const int64_t c = row % affine.channels;
      const Floats multiplier = Splat(affine.multiplier[c]);
      const Floats offset = Splat(affine.offset[c]);
      const Floats slope = Splat(kHasSlope ? affine.slope[c] : 1);
      ForEachVector(width, [&](int64_t i, auto extent) HWY_ATTR {
        const Floats value = hn::MulAdd(multiplier, reader.Read(from + i, extent), offset);
        writer.Write(kHasSlope ? Leak(value, slope) : value, to + i, extent);
      });
    }
  }
}

void AffineRows(const ChannelAffine& affine, const uint8_t* source, void* output, int64_t begin,
                int64_t end) {
  const auto map = [&](const auto& writer) HWY_ATTR {
    if (affine.slope != nullptr) return MapRows<true>(affine, writer, source, output, begin, end);
    MapRows<false>(affine, writer, source, output, begin, end);
  };
  const float low = affine.relu ? 0 : -kInfinity;
  if (affine.output_type == DType::kFloat32) return map(FloatWriter(low));
  map(CodeWriter(affine.output_type, affine.output_zero_point, low));
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(AffineRows);

void ApplyChannelAffine(const ChannelAffine& affine, const void* source, void* output) {
  const int64_t width = affine.inner == 1 ? affine.channels : affine.inner;
  if (width == 0) return;
  const int64_t rows = affine.inner == 1 ? affine.outer : affine.outer * affine.channels;
  ParallelFor(rows, kCodesPerThread / width, [&](int64_t begin, int64_t end, int /*thread*/) {
    HWY_DYNAMIC_DISPATCH(AffineRows)(affine, static_cast<const uint8_t*>(source), output, begin,
                                     end);
  });
}

}  // namespace octavo
#endif
