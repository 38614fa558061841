#if defined(OCTAVO_KERNELS_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_KERNELS_EPILOGUE_INL_H_
#undef OCTAVO_KERNELS_EPILOGUE_INL_H_
#else
#define OCTAVO_KERNELS_EPILOGUE_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/convolution/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::kernels::HWY_NAMESPACE {

// What is too rare or too large to repeat in every inner loop works on a tile in memory.

/// The values of neighbouring pixels, `vectors` for each.
struct SpilledTile {
  Floats* values;
  int64_t pixel;
  int pixels;
  int64_t channel;
  int vectors;
};

/// Copies 1 to 32 bytes, sooner than a call would.
HWY_INLINE void CopyFew(const void* source, size_t count, void* destination) {
  const auto* from = static_cast<const uint8_t*>(source);
  auto* to = static_cast<uint8_t*>(destination);
  OCTAVO_UNROLLED(halvings, 5) {
    const size_t piece = 16 >> halvings;
    if (count < piece) continue;
    std::memcpy(to, from, piece);
    std::memcpy(to + count - piece, from + count - piece, piece);
    return;
  }
}

HWY_INLINE Floats Clamp(Floats x, float low, float high) {
  return hn::Min(hn::Max(x, hn::Set(kFloat, low)), hn::Set(kFloat, high));
}

/// numerator * sigmoid(x)
HWY_INLINE Floats TimesSigmoid(Floats numerator, Floats x) {
  // e^-x = 2^whole * 2^fraction, the latter by Taylor's series, which is then good to float32.
  // Highway's Exp takes twice as long, for arguments that a sigmoid has no use for.
  const Floats exponent =
      Clamp(hn::Mul(x, hn::Set(kFloat, -std::numbers::log2e_v<float>)), -120, 120);
  const Sums whole = hn::NearestIntInRange(kInt32, exponent);
  const Floats fraction = hn::Sub(exponent, hn::ConvertTo(kFloat, whole));
  constexpr float kSeries[] = {
      1.5403530e-4F, 1.3333558e-3F, 9.6181291e-3F, 5.5504109e-2F, 2.4022651e-1F, 6.9314718e-1F, 1};
  Floats power = hn::Set(kFloat, kSeries[0]);
  OCTAVO_UNROLLED(i, 6) power = hn::MulAdd(power, fraction, hn::Set(kFloat, kSeries[i + 1]));
  power = hn::BitCast(kFloat, hn::Add(hn::BitCast(kInt32, power), hn::ShiftLeft<23>(whole)));
  return hn::Div(numerator, hn::Add(power, hn::Set(kFloat, 1)));
}

HWY_INLINE Floats Leaky(Floats x, Floats slope) {
  return hn::IfThenElse(hn::Gt(x, hn::Zero(kFloat)), x, hn::Mul(x, slope));
}

HWY_INLINE Floats HardSwish(Floats x, Floats alpha, Floats beta) {
  return hn::Mul(x, Clamp(hn::MulAdd(x, alpha, beta), 0, 1));
}

HWY_NOINLINE void AddSpilledAddend(const Output& output, const SpilledTile& shared_tile) {
  const SpilledTile tile = shared_tile;
  const hn::Rebind<uint8_t, decltype(kInt32)> bytes;
  const int64_t channels = output.channels;
  const Sums flip = hn::Set(kInt32, output.signed_addend ? 0x80 : 0);
  const Sums zero_point = hn::Add(hn::Set(kInt32, output.formula->addend_zero_point), flip);
  const uint8_t* addend = output.addend + tile.pixel * channels + tile.channel;
  for (int v = 0; v < tile.vectors; ++v) {
    const Floats scale = hn::LoadU(kFloat, output.addend_scale + tile.channel + v * kLanes);
    const size_t left = channels - tile.channel - v * kLanes;
    for (int i = 0; i < tile.pixels; ++i) {
      const auto codes = hn::LoadN(bytes, addend + i * channels + v * kLanes, left);
      const Sums steps = hn::Sub(hn::Xor(hn::PromoteTo(kInt32, codes), flip), zero_point);
      Floats& value = tile.values[i * tile.vectors + v];
      value = hn::MulAdd(hn::ConvertTo(kFloat, steps), scale, value);
    }
  }
}

HWY_NOINLINE void ApplySteps(const Output& output, const SpilledTile& shared_tile) {
  const SpilledTile tile = shared_tile;
  const auto set_each = [&](const auto& function) HWY_ATTR __attribute__((always_inline)) {
    for (Floats* x = tile.values; x != tile.values + tile.pixels * tile.vectors; ++x) {
      *x = function(*x);
    }
  };
#define OCTAVO_SET_EACH(expression)                                                       \
  set_each([&](Floats x) HWY_ATTR __attribute__((always_inline)) { return expression; }); \
  break

  for (const EpilogueStep& step : output.formula->steps) {
    const Floats alpha = hn::Set(kFloat, step.alpha);
    const Floats beta = hn::Set(kFloat, step.beta);
    switch (step.kind) {
      case StepKind::kAdd:
        AddSpilledAddend(output, shared_tile);
        break;
      case StepKind::kPrelu:
        for (int v = 0; v < tile.vectors; ++v) {
          const Floats slope =
              hn::LoadU(kFloat, &output.formula->slopes[tile.channel + v * kLanes]);
          for (int i = v; i < tile.pixels * tile.vectors; i += tile.vectors) {
            tile.values[i] = Leaky(tile.values[i], slope);
          }
        }
        break;
      case StepKind::kScale:
        for (int v = 0; v < tile.vectors; ++v) {
          const Floats factor = hn::LoadU(kFloat, &step.factors[tile.channel + v * kLanes]);
          for (int i = v; i < tile.pixels * tile.vectors; i += tile.vectors) {
            tile.values[i] = hn::Mul(tile.values[i], factor);
          }
        }
        break;
      case StepKind::kLinear:
        OCTAVO_SET_EACH(hn::MulAdd(x, alpha, beta));
      case StepKind::kRelu:
        OCTAVO_SET_EACH(hn::Max(x, hn::Zero(kFloat)));
      case StepKind::kClip:
        OCTAVO_SET_EACH(hn::Min(hn::Max(x, alpha), beta));
      case StepKind::kLeaky:
        OCTAVO_SET_EACH(Leaky(x, alpha));
      case StepKind::kSigmoid:
        OCTAVO_SET_EACH(TimesSigmoid(hn::Set(kFloat, 1), x));
      case StepKind::kTanh:
        OCTAVO_SET_EACH(hn::CallTanh(kFloat, x));
      case StepKind::kSwish:
        OCTAVO_SET_EACH(TimesSigmoid(x, hn::Mul(x, alpha)));
      case StepKind::kHardSigmoid:
        OCTAVO_SET_EACH(Clamp(hn::MulAdd(x, alpha, beta), 0, 1));
      case StepKind::kHardSwish:
        OCTAVO_SET_EACH(HardSwish(x, alpha, beta));
    }
  }
#undef OCTAVO_SET_EACH
}

HWY_NOINLINE void StoreFloats(const Output& output, const SpilledTile& shared_tile) {
  const SpilledTile tile = shared_tile;
  const float low = output.formula->low;
  const float high = output.formula->high;
  const int64_t stride = output.pixel_stride;
  const int64_t channels = output.channels - tile.channel;
  float* to = reinterpret_cast<float*>(output.data) + tile.pixel * stride + tile.channel;
  for (int i = 0; i < tile.pixels; ++i) {
    for (int v = 0; v < tile.vectors; ++v) {
      const Floats value = Clamp(tile.values[i * tile.vectors + v], low, high);
      float* place = to + i * stride + v * kLanes;
      if (channels >= (v + 1) * kLanes) {
        hn::StoreU(value, kFloat, place);
      } else if constexpr (kAvx512) {
        hn::StoreN(value, kFloat, place, channels - v * kLanes);
      } else {
        // Masked stores are very slow on some CPUs with AVX2.
        alignas(64) float lanes[kLanes];
        hn::Store(value, kFloat, lanes);
        CopyFew(lanes, (channels - v * kLanes) * sizeof(float), place);
      }
    }
  }
}

}  // namespace octavo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
