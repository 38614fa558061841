#include "kernels/codes/lookup.h"

#include <algorithm>

#include "core/parallel.h"
#include "kernels/codes/codes.h"
#include "kernels/codes/convert.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes/lookup.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

HWY_FLATTEN void LookUpRun(const uint8_t* table, const uint8_t* source, uint8_t* output,
                           int64_t count) {
  int64_t i = 0;
  // On narrower vectors, sixteen shuffles are no faster than scalar loads.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const hn::ScalableTag<uint8_t> tag;
#if HWY_TARGET > HWY_AVX3_DL
  // Each block of a half is xored with the one before. A byte then picks from its own block and all
  // earlier ones, and from no later one, where its index has turned negative.
  alignas(16) uint8_t changes[256];
#pragma omp simd
  for (int entry = 0; entry < 256; ++entry) changes[entry] = table[entry];
  for (const int half : {0, 128}) {
#pragma omp simd
    for (int entry = half + 16; entry < half + 128; ++entry) changes[entry] ^= table[entry - 16];
  }
#endif
  for (; i + HWY_MAX_BYTES <= count; i += HWY_MAX_BYTES) {
    const auto bytes = hn::LoadU(tag, source + i);
#if HWY_TARGET <= HWY_AVX3_DL
    const auto indices = hn::IndicesFromVec(tag, hn::And(bytes, hn::Set(tag, 127)));
    const auto half = [&](const uint8_t* entries) HWY_ATTR {
      return hn::TwoTablesLookupLanes(hn::LoadU(tag, entries), hn::LoadU(tag, entries + 64),
                                      indices);
    };
    const auto result =
        hn::IfThenElse(hn::Gt(bytes, hn::Set(tag, 127)), half(table + 128), half(table));
#else
    const hn::RebindToSigned<decltype(tag)> signs;
    const auto half = [&](auto indices, const uint8_t* blocks) HWY_ATTR {
      auto found = hn::Zero(tag);
      HWY_UNROLL(8)
      for (int block = 0; block < 8; ++block) {
        found = hn::Xor(found, hn::TableLookupBytesOr0(hn::LoadDup128(tag, blocks + 16 * block),
                                                       hn::BitCast(tag, indices)));
        indices = hn::SaturatedSub(indices, hn::Set(signs, 16));
      }
      return found;
    };
    const auto result =
        hn::Xor(half(hn::BitCast(signs, bytes), changes),
                half(hn::BitCast(signs, hn::Xor(bytes, hn::Set(tag, 128))), changes + 128));
#endif
    hn::StoreU(result, tag, output + i);
  }
#endif
  for (; i < count; ++i) output[i] = table[source[i]];
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(LookUpRun);

RealTable RealValues(const Encoding& encoding) {
  const QuantParams params = encoding.params();
  RealTable table;
  for (int byte = 0; byte < 256; ++byte) {
    table[byte] =
        static_cast<float>(CodeOf(byte, encoding.dtype) - params.zero_point) * params.scale;
  }
  return table;
}

ByteTable Rounded(const RealTable& table, const Encoding& encoding) {
  ByteTable bytes;
  QuantizeValues(table.data(), bytes.data(), std::ssize(table), encoding.dtype, encoding.params());
  return bytes;
}

void LookUp(const ByteTable& table, const uint8_t* source, uint8_t* output, int64_t rows,
            int64_t width, int64_t output_stride) {
  ParallelFor(rows * width, kCodesPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
    while (begin < end) {
      const int64_t column = begin % width;
      const int64_t count = std::min(end - begin, width - column);
      OCTAVO_DISPATCH(LookUpRun)(table.data(), source + begin,
                                 output + begin / width * output_stride + column, count);
      begin += count;
    }
  });
}

void LookUp(const RealTable& table, const uint8_t* source, float* output, int64_t count) {
  ParallelFor(count, kCodesPerThread, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) output[i] = table[source[i]];
  });
}

}  // namespace octavo
#endif
