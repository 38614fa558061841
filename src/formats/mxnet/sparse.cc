#include "formats/mxnet/sparse.h"

#include <algorithm>

#include "core/check.h"
#include "core/shape.h"

namespace octavo {
namespace {

constexpr size_t kMaxDenseBytes = size_t{1} << 30;

/// Copies the block of `size` elements numbered `from` to the one numbered `to`.
void CopyBlock(const Tensor& source, int64_t from, Tensor& destination, int64_t to, int64_t size) {
  const size_t bytes = size * SizeOf(source.dtype());
  std::copy_n(static_cast<const std::byte*>(source.data()) + from * bytes, bytes,
              static_cast<std::byte*>(destination.data()) + to * bytes);
}

int64_t CheckedIndex(int64_t index, int64_t length) {
  OCTAVO_REQUIRE(index >= 0 && index < length, "the sparse index ", index,
                 " is out of range for a length of ", length);
  return index;
}

}  // namespace

Tensor Densifier::Zeros(DType dtype, const Shape& shape) {
  bytes_ += Tensor::View(dtype, shape, nullptr).size_bytes();
  OCTAVO_REQUIRE(bytes_ <= kMaxDenseBytes, "the sparse arrays are past the limit of 1 GiB");
  return {dtype, shape};
}

Tensor Densifier::FromRows(const Shape& shape, const Tensor& values, const Tensor& rows) {
  Tensor dense = Zeros(values.dtype(), shape);
  const int64_t row_size = Product(shape, 1, Rank(shape));
  OCTAVO_REQUIRE(values.size() == NumElements({rows.size(), row_size}), values.size(),
                 " values do not fill ", rows.size(), " rows of ", shape);
  const Tensor numbers = rows.As(DType::kInt64);
  for (int64_t i = 0; i < rows.size(); ++i) {
    CopyBlock(values, i, dense, CheckedIndex(numbers.values<int64_t>()[i], shape[0]), row_size);
  }
  return dense;
}

Tensor Densifier::FromCompressedRows(const Shape& shape, const Tensor& values, const Tensor& starts,
                                     const Tensor& columns) {
  OCTAVO_REQUIRE(Rank(shape) == 2, "a CSR array cannot have the shape ", shape);
  Tensor dense = Zeros(values.dtype(), shape);
  if (values.size() == 0) return dense;
  const Tensor wide_starts = starts.As(DType::kInt64);
  const Tensor wide_columns = columns.As(DType::kInt64);
  const auto start = wide_starts.values<int64_t>();
  OCTAVO_REQUIRE(starts.size() == shape[0] + 1 && columns.size() == values.size() &&
                     start.front() == 0 && start.back() == values.size() &&
                     std::ranges::is_sorted(start),
                 "the indices of a CSR array do not fit its ", values.size(), " values");
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t i = start[row]; i < start[row + 1]; ++i) {
      const int64_t column = CheckedIndex(wide_columns.values<int64_t>()[i], shape[1]);
      CopyBlock(values, i, dense, row * shape[1] + column, 1);
    }
  }
  return dense;
}

}  // namespace octavo
