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
    auto result = hn::Zero(tag);
    auto rest = bytes;
    HWY_UNROLL(16)
    for (int block = 0; block < 16; ++block) {
      // Only the bytes of this block stay below 128, and the others select 0.
      const auto indices = hn::SaturatedAdd(rest, hn::Set(tag, 128 - 16));
      result =
          hn::Or(result, hn::TableLookupBytesOr0(hn::LoadDup128(tag, table + 16 * block), indices));
      rest = hn::Sub(rest, hn::Set(tag, 16));
    }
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
