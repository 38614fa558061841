#if defined(OCTAVO_KERNELS_GATES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_GATES_INL_H_
#undef OCTAVO_KERNELS_GATES_INL_H_
#else
#define OCTAVO_KERNELS_GATES_INL_H_
#endif

#include "kernels/convolution/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

// Each loop here is short and takes four vectors at a time, so that a core overlaps its iterations.
// Behind a tile's multiplies, in registers, the same steps wait for each other and take three times
// as long.

/// One or two vectors of channels, for at most kMostFinishedPixels. Strides count bytes.
struct Strip {
  int32_t* sums;
  int64_t pitch;
  int64_t pixels;
  int64_t channel;
  const uint8_t* addend;
  int64_t addend_stride;
  uint8_t* to;
  int64_t stride;
};

using Four = Floats[4];

HWY_INLINE Floats Splat(float value) { return hn::Set(kFloat, value); }

HWY_INLINE Floats Clamp(Floats x, float low, float high) {
  return hn::Min(hn::Max(x, Splat(low)), Splat(high));
}

HWY_INLINE Floats LoadAddend(const uint8_t* codes) {
  const hn::Rebind<uint8_t, decltype(kInt32)> bytes;
  return hn::ConvertTo(kFloat, hn::PromoteTo(kInt32, hn::LoadU(bytes, codes)));
}

/// 1 + 2^x. The power's relative error is 2e-7 if kPrecise, and else 8e-5, which moves a sigmoid by
/// a two-hundredth of a code.
template <bool kPrecise>
HWY_INLINE Floats OnePlusPowerOfTwo(Floats x) {
  // Adding this leaves the nearest integer, with the exponent's bias, in the lowest bits.
  const Floats magic = Splat(0x1.8p23F + 127);
  x = Clamp(x, -120, 120);
  const Floats shifted = hn::Add(x, magic);
  const Floats fraction = hn::Sub(x, hn::Sub(shifted, magic));
  constexpr float kLong[] = {1.32645456e-3F, 9.67149936e-3F, 5.55073407e-2F,
                             0.240222423F,   0.693146978F,   1};
  constexpr float kShort[] = {5.5171667e-2F, 0.24261112F, 0.69326099F, 0.99992807F};
  Floats power = Splat(kPrecise ? kLong[0] : kShort[0]);
  OCTAVO_UNROLLED(i, kPrecise ? 5 : 3) {
    power = hn::MulAdd(power, fraction, Splat(kPrecise ? kLong[i + 1] : kShort[(i + 1) % 4]));
  }
  const Floats whole = hn::BitCast(kFloat, hn::ShiftLeft<23>(hn::BitCast(kInt32, shifted)));
  return hn::MulAdd(power, whole, Splat(1));
}

/// Cuts `codes` into kPixels equal parts, and stores the first `pixels`.
template <int kPixels, class Codes>
HWY_INLINE void StorePixels(Codes codes, uint8_t* to, int64_t stride, int64_t pixels) {
  const hn::DFromV<Codes> tag;
  if constexpr (kPixels > 1) {
    constexpr int kHalf = kPixels / 2;
    const hn::Half<decltype(tag)> half;
    StorePixels<kHalf>(hn::LowerHalf(half, codes), to, stride, pixels);
    if (HWY_UNLIKELY(pixels <= kHalf)) return;
    StorePixels<kHalf>(hn::UpperHalf(half, codes), to + kHalf * stride, stride, pixels - kHalf);
  } else {
    hn::StoreU(codes, tag, to);
  }
}

/// Rounds values within the range of int32 to codes.
class CodeSink {
 public:
  static constexpr bool kPrecise = false;

  HWY_INLINE explicit CodeSink(const Output& output) {
    const int shift = output.dtype == DType::kInt8 ? 128 : 0;
    const int low = static_cast<int>(output.formula->low) + shift;
    const int high = static_cast<int>(output.formula->high) + shift;
    only_saturates_ = shift == 0 && low == 0 && high == 255;
    shift_ = hn::Set(kInt16, static_cast<int16_t>(shift));
    flip_ = hn::Set(kUInt8, static_cast<uint8_t>(shift));
    low_ = hn::Set(kUInt8, static_cast<uint8_t>(low));
    high_ = hn::Set(kUInt8, static_cast<uint8_t>(high));
  }

  template <int kVectors>
  HWY_INLINE void Store(const Four& values, uint8_t* to, int64_t stride, int64_t pixels) const {
    Words halves[2];
    OCTAVO_UNROLLED(i, 2) {
      halves[i] = hn::ReorderDemote2To(kInt16, hn::NearestIntInRange(kInt32, values[2 * i]),
                                       hn::NearestIntInRange(kInt32, values[2 * i + 1]));
    }
    Bytes codes;
    if (HWY_LIKELY(only_saturates_)) {
      codes = hn::ReorderDemote2To(kUInt8, halves[0], halves[1]);
    } else {
      codes = hn::ReorderDemote2To(kUInt8, hn::SaturatedAdd(halves[0], shift_),
                                   hn::SaturatedAdd(halves[1], shift_));
      codes = hn::Xor(hn::Min(hn::Max(codes, low_), high_), flip_);
    }
    // x86 packs within each 16-byte block.
    StorePixels<4 / kVectors>(Transposed<kLanes / 4>(codes), to, stride, pixels);
  }

 private:
  Words shift_;
  Bytes flip_;
  Bytes low_;
  Bytes high_;
  bool only_saturates_;
};

class FloatSink {
 public:
  static constexpr bool kPrecise = true;

  HWY_INLINE explicit FloatSink(const Output& output)
      : low_(Splat(output.formula->low)), high_(Splat(output.formula->high)) {}

  template <int kVectors>
  HWY_INLINE void Store(const Four& values, uint8_t* to, int64_t stride, int64_t pixels) const {
    OCTAVO_UNROLLED(i, 4) {
      if (i >= kVectors && HWY_UNLIKELY(i / kVectors >= pixels)) return;
      auto* pixel = reinterpret_cast<float*>(to + i / kVectors * stride);
      hn::StoreU(hn::Min(hn::Max(values[i], low_), high_), kFloat, pixel + i % kVectors * kLanes);
    }
  }

 private:
  Floats low_;
  Floats high_;
};

/// A strip's part of an array by channel.
template <int kVectors>
struct ByChannel {
  HWY_INLINE ByChannel(const float* array, const Strip& strip) {
    OCTAVO_UNROLLED(v, kVectors) vectors[v] = hn::LoadU(kFloat, array + strip.channel + v * kLanes);
  }
  HWY_INLINE Floats operator[](int index) const { return vectors[index % kVectors]; }

  Floats vectors[kVectors];
};

template <int kVectors>
HWY_INLINE Sums LoadSums(const Strip& strip, int64_t pixel, int index) {
  const int32_t* sums = strip.sums + (pixel + index / kVectors) * strip.pitch;
  return hn::Load(kInt32, sums + index % kVectors * kLanes);
}

template <bool kPrecise, int kVectors>
HWY_NOINLINE void FindDenominators(const Output& output, const Strip& shared, Floats* to) {
  const Strip strip = shared;
  const ByChannel<kVectors> multiplier(output.gate_multiplier, strip);
  const ByChannel<kVectors> bias(output.gate_bias, strip);
  Floats* const first = to;
  for (int64_t pixel = 0; pixel < strip.pixels; pixel += 4 / kVectors, to += 4) {
    OCTAVO_UNROLLED(i, 4) {
      const Floats sum = hn::ConvertTo(kFloat, LoadSums<kVectors>(strip, pixel, i));
      to[i] = hn::MulAdd(sum, multiplier[i], bias[i]);
    }
  }
  for (Floats* some = first; some != to; some += 4) {
    OCTAVO_UNROLLED(i, 4) some[i] = OnePlusPowerOfTwo<kPrecise>(some[i]);
  }
}

/// With Gate::kSteps, the sums hold the finished values already.
template <Gate kGate, bool kAdds, class Sink, int kVectors>
HWY_NOINLINE void FinishStrip(const Output& output, const Strip& shared) {
  // A store of bytes would make the compiler read every field of the original again.
  const Strip strip = shared;
  Floats denominators[kGate == Gate::kLogistic ? kMostFinishedPixels * kVectors : 1];
  if constexpr (kGate == Gate::kLogistic) {
    FindDenominators<Sink::kPrecise, kVectors>(output, shared, denominators);
  }
  const Sink sink(output);
  const ByChannel<kVectors> multiplier(output.multiplier, strip);
  const ByChannel<kVectors> bias(output.bias, strip);
  const ByChannel<kVectors> gate_multiplier(output.gate_multiplier, strip);
  const ByChannel<kVectors> gate_bias(output.gate_bias, strip);
  const ByChannel<kVectors> offset(output.offset, strip);
  const ByChannel<kVectors> addend_scale(output.addend_scale, strip);
  for (int64_t pixel = 0; pixel < strip.pixels; pixel += 4 / kVectors) {
    Four values;
    OCTAVO_UNROLLED(i, 4) {
      const Sums bits = LoadSums<kVectors>(strip, pixel, i);
      const Floats sum = hn::ConvertTo(kFloat, bits);
      const Floats argument = hn::MulAdd(sum, gate_multiplier[i], gate_bias[i]);
      const Floats factor = hn::MulAdd(sum, multiplier[i], bias[i]);
      if constexpr (kGate == Gate::kNone) {
        values[i] = hn::Add(hn::Mul(sum, multiplier[i]), bias[i]);
      } else if constexpr (kGate == Gate::kLeaky) {
        values[i] = hn::MulAdd(argument, hn::IfNegativeThenElse(argument, bias[i], multiplier[i]),
                               offset[i]);
      } else if constexpr (kGate == Gate::kHard) {
        // Floats are ordered as their bits are, and more of a core's ports compare integers.
        const Sums gate = hn::Min(hn::Max(hn::BitCast(kInt32, argument), hn::Zero(kInt32)),
                                  hn::BitCast(kInt32, Splat(1)));
        values[i] = hn::MulAdd(hn::BitCast(kFloat, gate), factor, offset[i]);
      } else if constexpr (kGate == Gate::kLogistic) {
        values[i] = hn::Add(hn::Div(factor, denominators[pixel * kVectors + i]), offset[i]);
      } else {
        values[i] = hn::BitCast(kFloat, bits);
      }
      if constexpr (kAdds) {
        const int64_t at = i < kVectors ? pixel : HWY_MIN(pixel + i / kVectors, strip.pixels - 1);
        const uint8_t* codes = strip.addend + at * strip.addend_stride + i % kVectors * kLanes;
        values[i] = hn::MulAdd(LoadAddend(codes), addend_scale[i], values[i]);
      }
    }
    sink.template Store<kVectors>(values, strip.to + pixel * strip.stride, strip.stride,
                                  strip.pixels - pixel);
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
