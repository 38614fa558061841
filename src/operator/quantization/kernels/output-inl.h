#if defined(OCTAVO_KERNELS_OUTPUT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_OUTPUT_INL_H_
#undef OCTAVO_KERNELS_OUTPUT_INL_H_
#else
#define OCTAVO_KERNELS_OUTPUT_INL_H_
#endif

#include "operator/quantization/kernels/epilogue-inl.h"
#include "operator/quantization/kernels/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

/// Saturates four vectors to uint8, in order. x86 packs within each 16-byte block.
HWY_INLINE Bytes PackCodes(Sums a, Sums b, Sums c, Sums d) {
  return Transposed<kLanes / 4>(hn::ReorderDemote2To(kUInt8, hn::ReorderDemote2To(kInt16, a, b),
                                                     hn::ReorderDemote2To(kInt16, c, d)));
}

/// Cuts `codes` into kPixels equal parts, and stores `channels` of each of the first `pixels`.
template <int kPixels, class Codes>
HWY_INLINE void StorePixels(Codes codes, uint8_t* to, int64_t stride, int pixels, size_t channels) {
  const hn::DFromV<Codes> tag;
  if constexpr (kPixels > 1) {
    constexpr int kHalf = kPixels / 2;
    const hn::Half<decltype(tag)> half;
    StorePixels<kHalf>(hn::LowerHalf(half, codes), to, stride, pixels, channels);
    if (pixels <= kHalf) return;
    StorePixels<kHalf>(hn::UpperHalf(half, codes), to + kHalf * stride, stride, pixels - kHalf,
                       channels);
  } else if constexpr (kAvx512) {
    hn::BlendedStore(codes, hn::FirstN(tag, channels), tag, to);
  } else {
    hn::StoreU(codes, tag, to);
  }
}

template <class Code, int kPixels, int kVectors>
HWY_INLINE void AddAddend(const Output& output, int64_t pixel, int pixels, int64_t channel,
                          size_t channels, Floats (&values)[kPixels][kVectors]) {
  const hn::Rebind<Code, decltype(kInt32)> tag;
  const Floats scale = hn::Set(kFloat, output.formula->addend_scale);
  const auto* addend = reinterpret_cast<const Code*>(output.addend) + channel;
  OCTAVO_UNROLLED(i, kPixels) {
    const Code* row = addend + (pixel + std::min(i, pixels - 1)) * output.channels;
    OCTAVO_UNROLLED(v, kVectors) {
      const auto codes = kAvx512 && v == kVectors - 1
                             ? hn::LoadN(tag, row + v * kLanes, channels - v * kLanes)
                             : hn::LoadU(tag, row + v * kLanes);
      const Floats value = hn::ConvertTo(kFloat, hn::PromoteTo(kInt32, codes));
      values[i][v] = hn::MulAdd(value, scale, values[i][v]);
    }
  }
}

/// Turns the sums of `pixels` neighbouring pixels into outputs. Every vector must start at a
/// channel that exists. `local` is a copy of `output` whose address goes nowhere.
template <int kPixels, int kVectors>
HWY_INLINE void FinishTile(const Output& output, const Output& local, int64_t pixel, int pixels,
                           int64_t channel, const Sums (&sums)[kPixels][kVectors]) {
  const int64_t channels = std::min<int64_t>(local.channels - channel, kVectors * kLanes);
  Floats values[kPixels][kVectors];
  OCTAVO_UNROLLED(v, kVectors) {
    const Floats multiplier = hn::LoadU(kFloat, local.multiplier + channel + v * kLanes);
    const Floats bias = hn::LoadU(kFloat, local.bias + channel + v * kLanes);
    OCTAVO_UNROLLED(i, kPixels) {
      values[i][v] = hn::Add(hn::Mul(hn::ConvertTo(kFloat, sums[i][v]), multiplier), bias);
    }
  }
  if (HWY_UNLIKELY(!local.in_registers || (!kAvx512 && channels < kVectors * kLanes))) {
    Floats spilled[kVectors][kPixels];
    OCTAVO_UNROLLED(v, kVectors) OCTAVO_UNROLLED(i, kPixels) spilled[v][i] = values[i][v];
    for (int v = 0; v < kVectors; ++v) {
      FinishInMemory(output, pixel, pixels, channel + v * kLanes, spilled[v]);
    }
    return;
  }
  if (local.addend != nullptr) {
    if (HWY_UNLIKELY(local.signed_addend)) {
      AddAddend<int8_t>(local, pixel, pixels, channel, channels, values);
    } else {
      AddAddend<uint8_t>(local, pixel, pixels, channel, channels, values);
    }
  }

  Sums codes[kPixels][kVectors];
  if (HWY_LIKELY(local.only_saturates)) {
    OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) {
      codes[i][v] = hn::NearestIntInRange(kInt32, values[i][v]);
    }
  } else {
    const Floats low = hn::Set(kFloat, local.formula->low);
    const Floats high = hn::Set(kFloat, local.formula->high);
    OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) {
      codes[i][v] = ByteOf(hn::Min(hn::Max(values[i][v], low), high));
    }
  }

  constexpr int kPixelsInPack = 4 / kVectors;
  constexpr int kVectorsInPixel = 4 / kPixelsInPack;
  uint8_t* to = reinterpret_cast<uint8_t*>(local.data) + pixel * local.pixel_stride + channel;
  OCTAVO_UNROLLED(pack, (kPixels + kPixelsInPack - 1) / kPixelsInPack) {
    const int first = pack * kPixelsInPack;
    if (first >= pixels) break;
    Sums parts[4];
    OCTAVO_UNROLLED(part, 4) {
      parts[part] = codes[HWY_MIN(first + part / kVectorsInPixel, kPixels - 1)]
                         [HWY_MIN(part % kVectorsInPixel, kVectors - 1)];
    }
    StorePixels<kPixelsInPack>(PackCodes(parts[0], parts[1], parts[2], parts[3]),
                               to + first * local.pixel_stride, local.pixel_stride, pixels - first,
                               channels);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
