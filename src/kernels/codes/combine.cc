#include "kernels/codes/combine.h"

#include <algorithm>

#include "core/dtype.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes/combine.cc"
#include <hwy/foreach_target.h>

#include "kernels/codes/codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

using namespace codes;  // NOLINT(google-build-using-namespace)

constexpr int64_t kChunk = 256;

/// Up to a chunk of an operand as floats, in `buffer` unless they lie so already.
const float* Decode(const CombinedOperand& operand, int64_t first, int64_t count, float* buffer) {
  if (operand.step == 1 && operand.dtype == DType::kFloat32) {
    return static_cast<const float*>(operand.data) + first;
  }
  if (operand.step == 1) {
    const CodeReader reader(operand.dtype, operand.zero_point);
    const uint8_t* bytes = static_cast<const uint8_t*>(operand.data) + first;
    ForEachVector(count, [=](int64_t i, auto extent) HWY_ATTR {
      hn::Store(reader.Read(bytes + i, extent), FloatTag(), buffer + i);
    });
  } else if (operand.step == 0) {
    const Floats value = Splat(operand[0]);
    for (int64_t i = 0; i < count; i += kLanes) hn::Store(value, FloatTag(), buffer + i);
  } else {
    for (int64_t i = 0; i < count; ++i) buffer[i] = operand[first + i];
  }
  return buffer;
}

template <class Writer>
HWY_INLINE void CombineWith(const Combination& combination, const CombinedOperand& a,
                            const CombinedOperand& b, const Writer writer, void* output,
                            int64_t count) {
  auto* to = static_cast<Writer::Element*>(output);
  const auto combine = [multiplies = combination.multiplies, a_factor = Splat(combination.a_factor),
                        b_factor = Splat(combination.b_factor)](Floats x, Floats y) HWY_ATTR {
    const Floats scaled = hn::Mul(y, b_factor);
    return multiplies ? hn::Mul(x, scaled) : hn::MulAdd(x, a_factor, scaled);
  };
  if (Is8Bit(a.dtype) && Is8Bit(b.dtype) && a.step == 1 && b.step == 1) {
    const CodeReader a_reader(a.dtype, a.zero_point);
    const CodeReader b_reader(b.dtype, b.zero_point);
    const auto* x = static_cast<const uint8_t*>(a.data);
    const auto* y = static_cast<const uint8_t*>(b.data);
    return writer.WriteRun(count, to, [=](int64_t i, auto extent) HWY_ATTR {
      return combine(a_reader.Read(x + i, extent), b_reader.Read(y + i, extent));
    });
  }
  HWY_ALIGN float buffers[2][kChunk];
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t size = std::min(kChunk, count - first);
    const float* x = Decode(a, first, size, buffers[0]);
    const float* y = Decode(b, first, size, buffers[1]);
    writer.WriteRun(size, to + first, [=](int64_t i, auto extent) HWY_ATTR {
      return combine(LoadSome(FloatTag(), x + i, extent), LoadSome(FloatTag(), y + i, extent));
    });
  }
}

HWY_FLATTEN void CombineRun(const Combination& combination, const CombinedOperand& a,
                            const CombinedOperand& b, void* output, int64_t count) {
  const auto with = [&](const auto& writer)
                        HWY_ATTR { CombineWith(combination, a, b, writer, output, count); };
  if (combination.output_type == DType::kFloat32) {
    return with(FloatWriter(combination.low, combination.high));
  }
  with(CodeWriter(combination.output_type, combination.output_zero_point, combination.low,
                  combination.high));
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(CombineRun);

float CombinedOperand::operator[](int64_t index) const {
  if (dtype == DType::kFloat32) return static_cast<const float*>(data)[index * step];
  const uint8_t byte = static_cast<const uint8_t*>(data)[index * step];
  return static_cast<float>(CodeOf(byte, dtype) - zero_point);
}

void Combine(const Combination& combination, const CombinedOperand& a, const CombinedOperand& b,
             void* output, int64_t count) {
  OCTAVO_DISPATCH(CombineRun)(combination, a, b, output, count);
}

}  // namespace octavo
#endif
