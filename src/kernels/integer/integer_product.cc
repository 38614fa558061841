#include "kernels/integer/integer_product.h"

#include <algorithm>
#include <cstring>

#include "kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/integer_product.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace octavo::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Sums = hn::ScalableTag<int32_t>;
using Words = hn::Repartition<int16_t, Sums>;
using Bytes = hn::Rebind<int8_t, Words>;

constexpr auto kSumLanes = static_cast<int64_t>(hn::MaxLanes(Sums()));
constexpr auto kWordLanes = 2 * kSumLanes;

/// sums[i] + a[2i] * b[2i] + a[2i + 1] * b[2i + 1]
HWY_INLINE hn::Vec<Sums> AddPairs(hn::Vec<Sums> sums, hn::Vec<Words> a, hn::Vec<Words> b) {
  auto odd = hn::Zero(Sums());
  const auto even = hn::ReorderWidenMulAccumulate(Sums(), a, b, sums, odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

/// kRows rows by two vectors of columns.
template <int kRows>
HWY_INLINE void MultiplyTile(const PanelProduct& product, int64_t row, int64_t column) {
  const int64_t depth = PairedDepth(product.depth);
  hn::Vec<Sums> sums[kRows][2];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) sums[r][0] = sums[r][1] = hn::Zero(Sums());
  const int16_t* left = product.left + row * depth;
  const int8_t* right = product.panel + 2 * column;
  for (int64_t k = 0; k < depth; k += 2, right += 2 * kPanelColumns) {
    const auto low = hn::PromoteTo(Words(), hn::LoadU(Bytes(), right));
    const auto high = hn::PromoteTo(Words(), hn::LoadU(Bytes(), right + kWordLanes));
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      int32_t pair = 0;
      std::memcpy(&pair, left + r * depth + k, sizeof(pair));
      const auto pairs = hn::BitCast(Words(), hn::Set(Sums(), pair));
      sums[r][0] = AddPairs(sums[r][0], pairs, low);
      sums[r][1] = AddPairs(sums[r][1], pairs, high);
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      const int64_t first = column + half * kSumLanes;
      if (first >= product.columns) continue;
      const auto excess = hn::Mul(hn::Set(Sums(), product.row_sums[row + r]),
                                  hn::LoadU(Sums(), product.zero_points + first));
      hn::StoreN(hn::Sub(sums[r][half], excess), Sums(),
                 product.output + (row + r) * product.output_stride + first,
                 product.columns - first);
    }
  }
}

/// Returns the first row that is left.
template <int kRows>
int64_t MultiplyRows(const PanelProduct& product, int64_t row) {
  for (; row + kRows <= product.rows; row += kRows) {
    for (int64_t column = 0; column < product.columns; column += 2 * kSumLanes) {
      MultiplyTile<kRows>(product, row, column);
    }
  }
  return row;
}

void MultiplyPanelInTiles(const PanelProduct& product) {
  MultiplyRows<1>(product, MultiplyRows<2>(product, MultiplyRows<5>(product, 0)));
}

int32_t WidenCodes(CodeArray codes, int64_t first, int64_t depth, int8_t zero_point, int16_t* row) {
  uint32_t sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t k = 0; k < depth; ++k) {
    row[k] = static_cast<int16_t>(codes[first + k] - zero_point);
    sum += row[k];
  }
  if (depth % 2 != 0) row[depth] = 0;
  return static_cast<int32_t>(sum);
}

void DivideAndRound(const float* values, uint8_t* codes, int64_t count, QuantParams params) {
  const hn::RebindToFloat<Sums> floats;
  const hn::Rebind<uint8_t, Sums> narrow;
  for (int64_t i = 0; i < count; i += kSumLanes) {
    const auto steps =
        hn::Div(hn::LoadN(floats, values + i, count - i), hn::Set(floats, params.scale));
    const auto wide = hn::Add(hn::NearestInt(steps), hn::Set(Sums(), params.zero_point));
    hn::StoreN(hn::DemoteTo(narrow, wide), narrow, codes + i, count - i);
  }
}

}  // namespace
}  // namespace octavo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo {

HWY_EXPORT(MultiplyPanelInTiles);
HWY_EXPORT(WidenCodes);
HWY_EXPORT(DivideAndRound);

int32_t WidenRow(CodeArray codes, int64_t first, int64_t depth, int8_t zero_point, int16_t* row) {
  return OCTAVO_DISPATCH(WidenCodes)(codes, first, depth, zero_point, row);
}

void MultiplyPanel(const PanelProduct& product) { OCTAVO_DISPATCH(MultiplyPanelInTiles)(product); }

void QuantizeByDivision(const float* values, uint8_t* codes, int64_t count, QuantParams params) {
  OCTAVO_DISPATCH(DivideAndRound)(values, codes, count, params);
}

}  // namespace octavo
#endif
