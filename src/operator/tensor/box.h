#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "graph/value_info.h"

namespace octavo {

enum class BoxFormat : uint8_t {
  /// (left, top, right, bottom)
  kCorner,
  /// (x, y, width, height)
  kCenter,
};

struct Box {
  float left;
  float top;
  float right;
  float bottom;

  static Box Around(float x, float y, float width, float height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }
  static Box Read(const float* values, BoxFormat format = BoxFormat::kCorner) {
    if (format == BoxFormat::kCenter) return Around(values[0], values[1], values[2], values[3]);
    return {values[0], values[1], values[2], values[3]};
  }
  void Write(float* values, BoxFormat format = BoxFormat::kCorner) const {
    std::ranges::copy(format == BoxFormat::kCenter ? std::array{x(), y(), width(), height()}
                                                   : std::array{left, top, right, bottom},
                      values);
  }

  float x() const { return (left + right) / 2; }
  float y() const { return (top + bottom) / 2; }
  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float area() const { return std::max(width(), 0.0F) * std::max(height(), 0.0F); }
};

/// The area of the intersection over that of the union.
inline float Overlap(const Box& a, const Box& b) {
  const float both = Box{std::max(a.left, b.left), std::max(a.top, b.top),
                         std::min(a.right, b.right), std::min(a.bottom, b.bottom)}
                         .area();
  return both > 0 ? both / (a.area() + b.area() - both) : 0;
}

/// The `infer_type` of an operator whose inputs and output are all float32.
inline void InferAllFloat(InferContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) context.ExpectType(i, DType::kFloat32);
  context.SetType(0, DType::kFloat32);
}

}  // namespace octavo
