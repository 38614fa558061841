#pragma once

#include <cstddef>

#include "octavo/tensor.h"

namespace octavo {

/// Makes the sparse arrays of one file dense. A few bytes can describe any number of zeros, so
/// their total size is limited.
class Densifier {
 public:
  /// `values` holds the listed entries of the first axis.
  Tensor FromRows(const Shape& shape, const Tensor& values, const Tensor& rows);
  /// Row r of a matrix has `values` from `starts[r]` up to `starts[r + 1]`, each in its column.
  Tensor FromCompressedRows(const Shape& shape, const Tensor& values, const Tensor& starts,
                            const Tensor& columns);

 private:
  Tensor Zeros(DType dtype, const Shape& shape);

  size_t bytes_ = 0;
};

}  // namespace octavo
