#include "core/layout.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "core/parallel.h"
#include "core/shape.h"

namespace octavo {
namespace {

constexpr int64_t kByteBlock = 16;

/// Interleaving the two halves of the rows, four times over, swaps a byte's row and column.
void TransposeByteBlock(const uint8_t* from, int64_t from_stride, uint8_t* to, int64_t to_stride) {
  using Row [[gnu::vector_size(kByteBlock)]] = uint8_t;
  Row rows[kByteBlock];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kByteBlock; ++i)
    std::memcpy(&rows[i], from + i * from_stride, sizeof(Row));
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Row mixed[kByteBlock];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kByteBlock / 2; ++i) {
      const Row a = rows[i];
      const Row b = rows[i + kByteBlock / 2];
      mixed[2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      mixed[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                                 14, 30, 15, 31);
    }
    std::memcpy(rows, mixed, sizeof(rows));
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kByteBlock; ++i) std::memcpy(to + i * to_stride, &rows[i], sizeof(Row));
}

/// Transposes each of `count` matrices, in tiles that stay in cache.
template <class T>
void Transpose(const void* source, void* destination, int64_t count, int64_t rows,
               int64_t columns) {
  constexpr int64_t kTile = 64;
  constexpr int64_t kElementsPerThread = 1 << 15;
  const int64_t row_tiles = CeilDiv(rows, kTile);
  const int64_t column_tiles = CeilDiv(columns, kTile);
  const int64_t grain = kElementsPerThread / (std::min(rows, kTile) * std::min(columns, kTile));
  ParallelFor(count * row_tiles * column_tiles, grain, [=](int64_t begin, int64_t end, int) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t matrix = tile / (row_tiles * column_tiles) * rows * columns;
      const int64_t top = tile / column_tiles % row_tiles * kTile;
      const int64_t left = tile % column_tiles * kTile;
      const int64_t height = std::min(kTile, rows - top);
      const int64_t width = std::min(kTile, columns - left);
      const T* from = static_cast<const T*>(source) + matrix + top * columns + left;
      T* to = static_cast<T*>(destination) + matrix + left * rows + top;
      if constexpr (sizeof(T) == 1) {
        if (height >= kByteBlock && width >= kByteBlock) {
          // The last block of each side overlaps the one before.
          for (int64_t c = 0; c < width; c += kByteBlock) {
            for (int64_t r = 0; r < height; r += kByteBlock) {
              const int64_t row = std::min(r, height - kByteBlock);
              const int64_t column = std::min(c, width - kByteBlock);
              TransposeByteBlock(from + row * columns + column, columns, to + column * rows + row,
                                 rows);
            }
          }
          continue;
        }
      }
      // The longer side goes in the inner loop.
      if (height >= width) {
        for (int64_t c = 0; c < width; ++c) {
          for (int64_t r = 0; r < height; ++r) to[c * rows + r] = from[r * columns + c];
        }
      } else {
        for (int64_t r = 0; r < height; ++r) {
          for (int64_t c = 0; c < width; ++c) to[c * rows + r] = from[r * columns + c];
        }
      }
    }
  });
}

}  // namespace

bool LayoutMatters(const Shape& shape) {
  return Rank(shape) >= 3 && shape[1] > 1 && Product(shape, 2, Rank(shape)) > 1;
}

void ChangeLayout(const void* source, Layout from, void* destination, const Shape& shape,
                  size_t element_size) {
  const int64_t size = NumElements(shape);
  if (size == 0) return;
  if (!LayoutMatters(shape)) {
    std::copy_n(static_cast<const std::byte*>(source), size * element_size,
                static_cast<std::byte*>(destination));
    return;
  }
  int64_t rows = shape[1];
  int64_t columns = Product(shape, 2, Rank(shape));
  if (from == Layout::kChannelsLast) std::swap(rows, columns);
  switch (element_size) {
    case 1:
      return Transpose<uint8_t>(source, destination, shape[0], rows, columns);
    case 2:
      return Transpose<uint16_t>(source, destination, shape[0], rows, columns);
    case 4:
      return Transpose<uint32_t>(source, destination, shape[0], rows, columns);
    default:
      return Transpose<uint64_t>(source, destination, shape[0], rows, columns);
  }
}

}  // namespace octavo
