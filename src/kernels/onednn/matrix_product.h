#pragma once

#include <cstdint>

namespace octavo {

/// Row-major float32.
struct MatrixOperand {
  const float* data;
  int64_t stride;
  bool transposed = false;
};

/// c (m x n) += alpha * a (m x k) * b (k x n), on AvailableThreads().
void AddMatrixProduct(int64_t m, int64_t n, int64_t k, float alpha, MatrixOperand a,
                      MatrixOperand b, float* c, int64_t c_stride);

}  // namespace octavo
