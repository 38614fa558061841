#pragma once

#include <cstdint>

#include "octavo/tensor.h"

namespace octavo {

/// The order in memory of a value whose logical shape is (N, C, spatial...).
enum class Layout : uint8_t {
  kPlain,
  /// (N, spatial..., C)
  kChannelsLast,
};

/// Whether the two layouts put some element of this shape in different places.
bool LayoutMatters(const Shape& shape);

/// Copies a value of logical `shape` from layout `from` into the other one.
void ChangeLayout(const void* source, Layout from, void* destination, const Shape& shape,
                  size_t element_size);

}  // namespace octavo
