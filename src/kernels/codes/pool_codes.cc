#include "kernels/codes/pool_codes.h"

#include <algorithm>

#include "core/parallel.h"
#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes/pool_codes.cc"
#include <hwy/foreach_target.h>

#include "kernels/codes/codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

using namespace codes;  // NOLINT(google-build-using-namespace)

/// The taps of one window that hold data.
struct Box {
  const uint8_t* first;
  std::array<int64_t, 3> counts;
  std::array<int64_t, 3> steps;
  /// With those in the padding.
  int64_t padded_size;

  template <class Visit>
  HWY_INLINE void ForEachTap(const Visit& visit) const {
    for (int64_t z = 0; z < counts[0]; ++z) {
      for (int64_t y = 0; y < counts[1]; ++y) {
        const uint8_t* tap = first + z * steps[0] + y * steps[1];
        for (int64_t x = 0; x < counts[2]; ++x, tap += steps[2]) visit(tap);
      }
    }
  }

  /// The usual windows are so small that loops would cost more than their taps.
  HWY_INLINE bool IsSquare(int64_t side) const {
    return counts[0] == 1 && counts[1] == side && counts[2] == side;
  }
  template <int kSide, class Visit>
  HWY_INLINE void ForEachTapOfSquare(const Visit& visit) const {
    HWY_UNROLL(9)
    for (int i = 0; i < kSide * kSide; ++i)
      visit(first + i / kSide * steps[1] + i % kSide * steps[2]);
  }
};

/// Calls `visit(box, output offset)` for each pixel of the output rows [begin, end).
template <class Visit>
HWY_INLINE void ForEachBox(const CodePooling& pooling, const uint8_t* source, int64_t begin,
                           int64_t end, const Visit& visit) {
  const auto& [planes, rows, columns] = pooling.spans;
  const int64_t pixel = pooling.channels;
  const int64_t line = pooling.input[2] * pixel;
  const int64_t plane = pooling.input[1] * line;
  const int64_t pixel_stride = pooling.pixel_stride;
  const std::array steps = {pooling.dilation[0] * plane, pooling.dilation[1] * line,
                            pooling.dilation[2] * pixel};
  for (int64_t row = begin; row < end; ++row) {
    const WindowSpan y = rows[row % rows.size()];
    const WindowSpan z = planes[row / rows.size() % planes.size()];
    const int64_t sample = row / std::ssize(rows) / std::ssize(planes);
    const int64_t corner = (sample * pooling.input[0] + z.first) * plane + y.first * line;
    int64_t offset = row * std::ssize(columns) * pixel_stride;
    for (const WindowSpan& x : columns) {
      visit(Box{source + corner + x.first * pixel,
                {z.count, y.count, x.count},
                steps,
                z.padded_count * y.padded_count * x.padded_count},
            offset);
      offset += pixel_stride;
    }
  }
}

/// The last vector overlaps the one before it, so there must be a whole one of channels.
template <class Tag>
HWY_INLINE void MaxRowsWith(Tag tag, const CodePooling& pooling, const uint8_t* source,
                            uint8_t* output, int64_t begin, int64_t end) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const int64_t last = pooling.channels - lanes;
  const auto flip = hn::Set(tag, SignFlip(pooling.source_type));
  const auto pool = [=](uint8_t* to, const auto& for_each_tap) HWY_ATTR {
    for (int64_t next = 0; next < last + lanes; next += lanes) {
      const int64_t c = HWY_MIN(next, last);
      auto largest = hn::Zero(tag);
      for_each_tap([&](const uint8_t* tap) HWY_ATTR {
        largest = hn::Max(largest, hn::Xor(hn::LoadU(tag, tap + c), flip));
      });
      hn::StoreU(hn::Xor(largest, flip), tag, to + c);
    }
  };
  ForEachBox(pooling, source, begin, end, [=](const Box box, int64_t offset) HWY_ATTR {
    if (box.IsSquare(3)) {
      pool(output + offset, [&](const auto& visit) HWY_ATTR { box.ForEachTapOfSquare<3>(visit); });
    } else if (box.IsSquare(2)) {
      pool(output + offset, [&](const auto& visit) HWY_ATTR { box.ForEachTapOfSquare<2>(visit); });
    } else {
      pool(output + offset, [&](const auto& visit) HWY_ATTR { box.ForEachTap(visit); });
    }
  });
}

HWY_FLATTEN void MaxRows(const CodePooling& pooling, const uint8_t* source, uint8_t* output,
                         int64_t begin, int64_t end) {
  const auto with = [&](auto tag)
                        HWY_ATTR { MaxRowsWith(tag, pooling, source, output, begin, end); };
  if (pooling.channels >= 4 * kLanes) return with(hn::ScalableTag<uint8_t>());
  if (pooling.channels >= 16) return with(hn::CappedTag<uint8_t, 16>());
  if (pooling.channels >= 4) return with(hn::CappedTag<uint8_t, 4>());
  with(hn::CappedTag<uint8_t, 1>());
}

template <class Writer>
HWY_INLINE void SumRowsWith(const CodePooling& pooling, const uint8_t* source, int32_t zero_point,
                            float ratio, const Writer writer, void* output, int64_t begin,
                            int64_t end) {
  using SumTag = hn::RebindToSigned<WordTag>;
  using Sums = hn::Vec<SumTag>;
  const Bytes flip = hn::Set(ByteTag(), SignFlip(pooling.source_type));
  const auto add = [=](Sums sums, const uint8_t* tap, auto extent) HWY_ATTR {
    return hn::Add(sums, hn::PromoteTo(SumTag(), hn::Xor(LoadSome(ByteTag(), tap, extent), flip)));
  };
  const int64_t channels = pooling.channels;
  ForEachBox(pooling, source, begin, end, [&](const Box& box, int64_t offset) HWY_ATTR {
    const int64_t size = box.counts[0] * box.counts[1] * box.counts[2];
    const int64_t counted = pooling.counts_padding ? box.padded_size : size;
    const bool averages = pooling.type == PoolingKind::kAvg && counted > 0;
    const Floats divisor = Splat(averages ? static_cast<float>(counted) : 1);
    const Sums start = hn::Set(SumTag(), static_cast<int32_t>(-size * zero_point));
    // A true division finds the ties that a multiplication by the inverse would miss.
    const auto write = [&](Sums sums, int64_t c, auto extent) HWY_ATTR {
      writer.Write(hn::Mul(hn::Div(hn::ConvertTo(FloatTag(), sums), divisor), Splat(ratio)),
                   static_cast<Writer::Element*>(output) + offset + c, extent);
    };
    int64_t c = 0;
    for (; c + 4 * kLanes <= channels; c += 4 * kLanes) {
      std::array<Sums, 4> sums = {start, start, start, start};
      box.ForEachTap([&](const uint8_t* tap) HWY_ATTR {
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) sums[i] = add(sums[i], tap + c + i * kLanes, Whole());
      });
      HWY_UNROLL(4)
      for (int i = 0; i < 4; ++i) write(sums[i], c + i * kLanes, Whole());
    }
    ForEachVector(channels - c, [&](int64_t i, auto extent) HWY_ATTR {
      Sums sums = start;
      box.ForEachTap([&](const uint8_t* tap) HWY_ATTR { sums = add(sums, tap + c + i, extent); });
      write(sums, c + i, extent);
    });
  });
}

HWY_FLATTEN void SumRows(const CodePooling& pooling, const uint8_t* source,
                         QuantParams source_params, void* output, QuantParams output_params,
                         int64_t begin, int64_t end) {
  const auto with = [&](const auto& writer) HWY_ATTR {
    SumRowsWith(pooling, source, Unsigned(source_params.zero_point, pooling.source_type),
                source_params.scale / output_params.scale, writer, output, begin, end);
  };
  if (pooling.output_type == DType::kFloat32) return with(FloatWriter());
  with(CodeWriter(pooling.output_type, output_params.zero_point));
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(MaxRows);
HWY_EXPORT(SumRows);

void PoolCodes(const CodePooling& pooling, const void* source, QuantParams source_params,
               void* output, QuantParams output_params) {
  const auto* bytes = static_cast<const uint8_t*>(source);
  const auto& [planes, rows, columns] = pooling.spans;
  const int64_t row_work = std::max(std::ssize(columns), pooling.input[2]) * pooling.channels;
  const auto pool_rows = [&](int64_t begin, int64_t end, int /*thread*/) {
    if (pooling.type == PoolingKind::kMax) {
      OCTAVO_DISPATCH(MaxRows)(pooling, bytes, static_cast<uint8_t*>(output), begin, end);
    } else {
      OCTAVO_DISPATCH(SumRows)(pooling, bytes, source_params, output, output_params, begin, end);
    }
  };
  ParallelFor(pooling.batch * std::ssize(planes) * std::ssize(rows), kCodesPerThread / row_work,
              pool_rows);
}

}  // namespace octavo
#endif
