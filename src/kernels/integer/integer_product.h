#pragma once

// Exact products of any two matrices of 8-bit codes with any zero points. Both sides are multiplied
// as int16, so no pair of products can saturate, and sums wrap round only past 32 bits.

#include <cstdint>

#include "core/shape.h"
#include "octavo/tensor.h"

namespace octavo {

/// uint8 or int8 codes. They are read as int8, a uint8 one being 128 less than it is.
struct CodeArray {
  const void* data;
  DType dtype;

  int8_t operator[](int64_t index) const {
    const uint8_t flip = dtype == DType::kUInt8 ? 0x80 : 0;
    return static_cast<int8_t>(static_cast<const uint8_t*>(data)[index] ^ flip);
  }
};

/// The right matrix is cut into panels of so many columns.
inline constexpr int64_t kPanelColumns = 32;

/// The summed axis is taken in pairs.
constexpr int64_t PairedDepth(int64_t depth) { return RoundUp(depth, 2); }
constexpr int64_t PanelBytes(int64_t depth) { return PairedDepth(depth) * kPanelColumns; }

/// Fills a panel with `element(k, column)`, as (depth / 2, kPanelColumns, 2).
template <class Element>
void PackPanel(int64_t depth, int64_t columns, const Element& element, int8_t* panel) {
  for (int64_t k = 0; k < depth; ++k) {
    int8_t* row = panel + k / 2 * 2 * kPanelColumns + k % 2;
    for (int64_t column = 0; column < columns; ++column) row[2 * column] = element(k, column);
  }
}

/// Writes `depth` codes from `first` on, less their zero point, and pads them to PairedDepth.
/// Returns their sum.
int32_t WidenRow(CodeArray codes, int64_t first, int64_t depth, int8_t zero_point, int16_t* row);

struct PanelProduct {
  /// What WidenRow wrote and returned, for each row.
  const int16_t* left;
  const int32_t* row_sums;
  int64_t rows;
  int64_t depth;
  const int8_t* panel;
  /// kPanelColumns of them.
  const int32_t* zero_points;
  /// How many are written.
  int64_t columns;
  int32_t* output;
  int64_t output_stride;
};

void MultiplyPanel(const PanelProduct& product);

/// clamp(rne(x / scale) + zero_point). A true division, so that ties fall as ONNX's do.
void QuantizeByDivision(const float* values, uint8_t* codes, int64_t count, QuantParams params);

}  // namespace octavo
