#include "kernels/onednn/matrix_product.h"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include "core/check.h"
#include "kernels/onednn/onednn_threads.h"

namespace octavo {

void AddMatrixProduct(int64_t m, int64_t n, int64_t k, float alpha, MatrixOperand a,
                      MatrixOperand b, float* c, int64_t c_stride) {
  if (m == 0 || n == 0 || k == 0) return;
  OneDnnThreads threads(AvailableThreads());
  const dnnl_status_t status = dnnl_threadpool_interop_sgemm(
      a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, alpha, a.data, a.stride, b.data,
      b.stride, 1, c, c_stride, &threads);
  OCTAVO_REQUIRE(status == dnnl_success, "oneDNN could not multiply two matrices");
}

}  // namespace octavo
