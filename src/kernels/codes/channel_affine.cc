#include "kernels/codes/channel_affine.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "core/parallel.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes/channel_affine.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/codes/codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

using namespace codes;  // NOLINT(google-build-using-namespace)

HWY_INLINE Floats Leak(Floats value, Floats slope) {
  return hn::IfNegativeThenElse(value, hn::Mul(value, slope), value);
}

HWY_INLINE Floats Within(Floats x, float low, float high) {
  return hn::Min(hn::Max(x, Splat(low)), Splat(high));
}

/// Maps whole vectors of bytes of one channel, and returns how many bytes that was. x86 unpacks
/// and packs within 128-bit blocks, so the two cancel, and its packs saturate for nothing.
HWY_INLINE int64_t MapBytes([[maybe_unused]] const ChannelAffine& affine,
                            [[maybe_unused]] int64_t channel, [[maybe_unused]] const uint8_t* from,
                            [[maybe_unused]] uint8_t* to) {
  int64_t i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  const float largest =
      255 * std::abs(affine.multiplier[channel]) + std::abs(affine.offset[channel]);
  if (!(largest < 0x1p30F)) return 0;
  const hn::ScalableTag<uint8_t> u8;
  const hn::ScalableTag<int16_t> i16;
  const Floats multiplier = Splat(affine.multiplier[channel]);
  const Floats offset = Splat(affine.offset[channel]);
  const Floats source_zero =
      Splat(0x1p23F + static_cast<float>(Unsigned(affine.source_zero_point, affine.source_type)));
  const int32_t output_zero = Unsigned(affine.output_zero_point, affine.output_type);
  const auto map_words = [=](auto words) HWY_ATTR {
    const Floats steps = hn::Sub(hn::BitCast(FloatTag(), words), source_zero);
    return hn::NearestIntInRange(hn::ScalableTag<int32_t>(), hn::MulAdd(multiplier, steps, offset));
  };
  const auto map_half = [=](auto widened) HWY_ATTR {
    const auto half = hn::BitCast(i16, widened);
    const auto exponent = hn::Set(i16, 0x4B00);  // That of 2^23, as in CodeReader.
    return hn::SaturatedAdd(
        hn::ReorderDemote2To(i16, map_words(hn::InterleaveLower(i16, half, exponent)),
                             map_words(hn::InterleaveUpper(i16, half, exponent))),
        hn::Set(i16, static_cast<int16_t>(output_zero)));
  };
  const auto lowest = hn::Set(u8, static_cast<uint8_t>(affine.relu ? output_zero : 0));
  for (; i + 4 * kLanes <= affine.inner; i += 4 * kLanes) {
    const auto bytes = hn::Xor(hn::LoadU(u8, from + i), hn::Set(u8, SignFlip(affine.source_type)));
    const auto mapped =
        hn::ReorderDemote2To(u8, map_half(hn::InterleaveLower(u8, bytes, hn::Zero(u8))),
                             map_half(hn::InterleaveUpper(u8, bytes, hn::Zero(u8))));
    hn::StoreU(hn::Xor(hn::Max(mapped, lowest), hn::Set(u8, SignFlip(affine.output_type))), u8,
               to + i);
  }
#endif
  return i;
}

/// A row is one pixel's channels if `inner` is 1, and otherwise one channel's plane.
/// `bend` is null, or takes a value and its channel's entry of `numbers`.
template <class Bend, class Writer>
HWY_INLINE void MapRows(const ChannelAffine affine, const Bend bend, const float* numbers,
                        const Writer writer, const uint8_t* source, void* output, int64_t begin,
                        int64_t end) {
  constexpr bool kBends = !std::is_null_pointer_v<Bend>;
  const FloatTag tag;
  const CodeReader reader(affine.source_type, affine.source_zero_point);
  const int64_t width = affine.inner == 1 ? affine.channels : affine.inner;
  for (int64_t row = begin; row < end; ++row) {
    const uint8_t* from = source + row * width;
    auto* to = static_cast<Writer::Element*>(output) + row * width;
    if (affine.inner == 1) {
      writer.WriteRun(width, to, [&](int64_t c, auto extent) HWY_ATTR {
        Floats value =
            hn::MulAdd(LoadSome(tag, affine.multiplier + c, extent), reader.Read(from + c, extent),
                       LoadSome(tag, affine.offset + c, extent));
        if constexpr (kBends) value = bend(value, LoadSome(tag, numbers + c, extent));
        return value;
      });
    } else {
      const int64_t c = row % affine.channels;
      const Floats multiplier = Splat(affine.multiplier[c]);
      const Floats offset = Splat(affine.offset[c]);
      [[maybe_unused]] const Floats number = Splat(kBends ? numbers[c] : 1);
      int64_t done = 0;
      if constexpr (!kBends && std::is_same_v<Writer, CodeWriter>)
        done = MapBytes(affine, c, from, to);
      from += done;
      to += done;
      writer.WriteRun(width - done, to, [&](int64_t i, auto extent) HWY_ATTR {
        Floats value = hn::MulAdd(multiplier, reader.Read(from + i, extent), offset);
        if constexpr (kBends) value = bend(value, number);
        return value;
      });
    }
  }
}

HWY_FLATTEN void AffineRows(const ChannelAffine& affine, const uint8_t* source, void* output,
                            int64_t begin, int64_t end) {
  const auto map = [&](const auto& writer) HWY_ATTR {
    const auto with = [&](const auto& bend, const float* numbers) HWY_ATTR {
      MapRows(affine, bend, numbers, writer, source, output, begin, end);
    };
    if (affine.slope != nullptr) {
      return with([](Floats x, Floats slope) HWY_ATTR { return Leak(x, slope); }, affine.slope);
    }
    if (affine.swish == nullptr) return with(nullptr, nullptr);
    const Floats alpha = Splat(affine.swish->alpha);
    const Floats beta = Splat(affine.swish->beta);
    const auto hard = [=](Floats x, Floats gain) HWY_ATTR {
      return hn::Mul(hn::Mul(x, gain), Within(hn::MulAdd(x, alpha, beta), 0, 1));
    };
    const auto soft = [=](Floats x, Floats gain) HWY_ATTR {
      const Floats power = hn::Exp(FloatTag(), Within(hn::Neg(hn::Mul(x, alpha)), -87, 87));
      return hn::Div(hn::Mul(x, gain), hn::Add(power, Splat(1)));
    };
    if (affine.swish->kind == StepKind::kHardSwish) return with(hard, affine.gain);
    with(soft, affine.gain);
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

namespace {

void MapAllRows(const ChannelAffine& affine, const uint8_t* source, void* output) {
  const int64_t width = affine.inner == 1 ? affine.channels : affine.inner;
  if (width == 0) return;
  const int64_t rows = affine.inner == 1 ? affine.outer : affine.outer * affine.channels;
  ParallelFor(rows, kCodesPerThread / width, [&](int64_t begin, int64_t end, int /*thread*/) {
    OCTAVO_DISPATCH(AffineRows)(affine, source, output, begin, end);
  });
}

}  // namespace

void ApplyChannelAffine(const ChannelAffine& affine, const void* source, void* output) {
  // Several pixels count as one, so that a row is whole vectors of bytes.
  constexpr int64_t kWidestVector = 64;
  constexpr int64_t kLongestRow = 2048;
  const auto* bytes = static_cast<const uint8_t*>(source);
  const int64_t pixels = kWidestVector / std::gcd(affine.channels, kWidestVector);
  if (affine.inner != 1 || pixels == 1 || pixels * affine.channels > kLongestRow ||
      affine.outer < 8 * pixels) {
    return MapAllRows(affine, bytes, output);
  }
  ChannelAffine wide = affine;
  wide.outer /= pixels;
  wide.channels *= pixels;
  float repeated[4][kLongestRow];
  auto* room = repeated;
  for (const float** numbers : {&wide.multiplier, &wide.offset, &wide.slope, &wide.gain}) {
    if (*numbers == nullptr) continue;
    for (int64_t i = 0; i < pixels; ++i)
      std::copy_n(*numbers, affine.channels, *room + i * affine.channels);
    *numbers = *room++;
  }
  MapAllRows(wide, bytes, output);
  ChannelAffine rest = affine;
  rest.outer %= pixels;
  const int64_t done = wide.outer * wide.channels;
  MapAllRows(rest, bytes + done,
             static_cast<std::byte*>(output) + done * SizeOf(affine.output_type));
}

}  // namespace octavo
#endif
