#if defined(OCTAVO_KERNELS_OUTPUT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_OUTPUT_INL_H_
#undef OCTAVO_KERNELS_OUTPUT_INL_H_
#else
#define OCTAVO_KERNELS_OUTPUT_INL_H_
#endif

#include "kernels/convolution/epilogue-inl.h"
#include "kernels/convolution/multiply-inl.h"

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
  Floats scales[kVectors];
  OCTAVO_UNROLLED(v, kVectors) {
    scales[v] = hn::LoadU(kFloat, output.addend_scale + channel + v * kLanes);
  }
  const auto* addend = reinterpret_cast<const Code*>(output.addend) + channel;
  OCTAVO_UNROLLED(i, kPixels) {
    const Code* row = addend + (pixel + std::min(i, pixels - 1)) * output.channels;
    OCTAVO_UNROLLED(v, kVectors) {
      const auto codes = kAvx512 && v == kVectors - 1
                             ? hn::LoadN(tag, row + v * kLanes, channels - v * kLanes)
                             : hn::LoadU(tag, row + v * kLanes);
      const Floats value = hn::ConvertTo(kFloat, hn::PromoteTo(kInt32, codes));
      values[i][v] = hn::MulAdd(value, scales[v], values[i][v]);
    }
  }
}

/// The steps of any formula, and the output's scale. `room` is for the steps that take memory.
template <int kPixels, int kVectors>
HWY_INLINE void ApplyFormula(const Output& output, const SpilledTile room,
                             Floats (&values)[kPixels][kVectors]) {
  const OutputFormula& formula = *output.formula;
  if (output.steps == StepPattern::kPrelu) {
    OCTAVO_UNROLLED(v, kVectors) {
      const Floats slope = hn::LoadU(kFloat, &formula.slopes[room.channel + v * kLanes]);
      OCTAVO_UNROLLED(i, kPixels) values[i][v] = Leaky(values[i][v], slope);
    }
  } else if (output.steps == StepPattern::kHardSwish) {
    const Floats alpha = hn::Set(kFloat, formula.steps[0].alpha);
    const Floats beta = hn::Set(kFloat, formula.steps[0].beta);
    OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) {
      values[i][v] = HardSwish(values[i][v], alpha, beta);
    }
  } else {
    OCTAVO_UNROLLED(i, kPixels)
    OCTAVO_UNROLLED(v, kVectors) room.values[i * kVectors + v] = values[i][v];
    ApplySteps(output, SpilledTile(room));
    OCTAVO_UNROLLED(i, kPixels)
    OCTAVO_UNROLLED(v, kVectors) values[i][v] = room.values[i * kVectors + v];
  }
  OCTAVO_UNROLLED(v, kVectors) {
    const int64_t channel = room.channel + v * kLanes;
    const Floats multiplier = hn::LoadU(kFloat, output.output_multiplier + channel);
    const Floats offset = hn::LoadU(kFloat, output.output_offset + channel);
    OCTAVO_UNROLLED(i, kPixels) values[i][v] = hn::MulAdd(values[i][v], multiplier, offset);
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
  // Only AVX-512 loads and stores part of a vector of bytes.
  const bool ragged = !kAvx512 && channels < kVectors * kLanes;
  Floats spilled[kPixels][kVectors];
  if (HWY_UNLIKELY(local.steps != StepPattern::kNone)) {
    ApplyFormula(output, {spilled[0], pixel, pixels, channel, kVectors}, values);
  }
  if (local.adds_last) {
    if (HWY_UNLIKELY(ragged)) {
      OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) spilled[i][v] = values[i][v];
      AddSpilledAddend(output, {spilled[0], pixel, pixels, channel, kVectors});
      OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) values[i][v] = spilled[i][v];
    } else if (HWY_UNLIKELY(local.signed_addend)) {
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
  } else if (local.dtype == DType::kFloat32) {
    OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) spilled[i][v] = values[i][v];
    return StoreFloats(output, {spilled[0], pixel, pixels, channel, kVectors});
  } else {
    const Floats low = hn::Set(kFloat, local.formula->low);
    const Floats high = hn::Set(kFloat, local.formula->high);
    OCTAVO_UNROLLED(i, kPixels) OCTAVO_UNROLLED(v, kVectors) {
      // The byte of an int8 code passes through packing as it is.
      const Floats value = hn::Min(hn::Max(values[i][v], low), high);
      codes[i][v] = hn::And(hn::NearestIntInRange(kInt32, value), hn::Set(kInt32, 0xFF));
    }
  }

  constexpr int kPixelsInPack = 4 / kVectors;
  constexpr int kVectorsInPixel = 4 / kPixelsInPack;
  uint8_t* const place =
      reinterpret_cast<uint8_t*>(local.data) + pixel * local.pixel_stride + channel;
  uint8_t* const to = ragged ? reinterpret_cast<uint8_t*>(spilled) : place;
  const int64_t stride = ragged ? kVectorBytes : local.pixel_stride;
  OCTAVO_UNROLLED(pack, (kPixels + kPixelsInPack - 1) / kPixelsInPack) {
    const int first = pack * kPixelsInPack;
    if (first >= pixels) break;
    Sums parts[4];
    OCTAVO_UNROLLED(part, 4) {
      parts[part] = codes[HWY_MIN(first + part / kVectorsInPixel, kPixels - 1)]
                         [HWY_MIN(part % kVectorsInPixel, kVectors - 1)];
    }
    StorePixels<kPixelsInPack>(PackCodes(parts[0], parts[1], parts[2], parts[3]),
                               to + first * stride, stride, pixels - first, channels);
  }
  if (HWY_UNLIKELY(ragged)) {
    for (int i = 0; i < pixels; ++i)
      CopyFew(to + i * stride, channels, place + i * local.pixel_stride);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
