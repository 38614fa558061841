#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/window.h"
#include "octavo/tensor.h"

namespace octavo {

/// Pooling of 8-bit data that lies channels last, over three spatial axes.
struct CodePooling {
  /// kMax, kAvg or kSum.
  PoolingKind type = PoolingKind::kMax;
  bool counts_padding = true;
  DType source_type = DType::kUInt8;
  /// The source's for a maximum; otherwise uint8, int8 or float32.
  DType output_type = DType::kUInt8;
  int64_t batch = 1;
  int64_t channels = 1;
  /// Elements from one pixel of the output to the next.
  int64_t pixel_stride = 1;
  std::array<int64_t, 3> input = {1, 1, 1};
  std::array<int64_t, 3> dilation = {1, 1, 1};
  std::array<std::vector<WindowSpan>, 3> spans;
};

/// A window of more codes could overflow its 32-bit sum.
inline constexpr int64_t kLargestSummedWindow = int64_t{1} << 23;

/// A window that holds no data gives the lowest code as its maximum, and 0 otherwise. A maximum
/// ignores the scales.
void PoolCodes(const CodePooling& pooling, const void* source, QuantParams source_params,
               void* output, QuantParams output_params);

}  // namespace octavo
