#include "kernels/tokens/row_operation.h"

#include <algorithm>

#include "kernels/tokens/row_kernels.h"

namespace octavo::kernels {

void LookUpRow(const RowLookup& lookup, int64_t index, float* row) {
  const int64_t width = lookup.table.shape()[1];
  if (index < 0 || index >= lookup.table.shape()[0]) index = lookup.resolve(index);
  if (lookup.scales.empty()) {
    std::copy_n(static_cast<const float*>(lookup.table.data()) + index * width, width, row);
  } else {
    BestRowKernels().decode(static_cast<const int8_t*>(lookup.table.data()) + index * width, width,
                            lookup.scales[index], row);
  }
}

}  // namespace octavo::kernels
