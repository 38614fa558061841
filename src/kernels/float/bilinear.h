#pragma once

#include <cstdint>
#include <vector>

#include "kernels/kernel.h"

namespace octavo {

/// The two inputs round an output position, and the weight of the second.
struct Neighbours {
  int64_t first;
  int64_t second;
  float share;
};

/// Resizes input 0, of shape (N, C, H, W), which lies in `layout` as the output does. There is an
/// entry for each row and each column of the output.
KernelCandidate BilinearCandidate(const Shape& data, Layout layout, std::vector<Neighbours> rows,
                                  std::vector<Neighbours> columns);

}  // namespace octavo
