#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "octavo/tensor.h"

namespace octavo::reference {

// Plain scalar versions of the quantized operators, which share no code with the library. Tensors
// are (N, C, spatial...), and results are float64.

/// The scale and zero point of a range, from the definition.
struct Grid {
  double scale = 1;
  int zero_point = 0;
};
Grid GridOf(Range range, DType dtype);

/// function(value, channel) of each element, the channel being its index along `axis`.
Tensor Map(const Tensor& values, const std::function<double(double, int64_t)>& function,
           int axis = 1);
/// function(a, b), broadcast as in NumPy.
Tensor Zip(const Tensor& a, const Tensor& b, const std::function<double(double, double)>& function);
Tensor Decode(const Tensor& codes, Grid grid);

/// Lists that are left empty take their defaults.
struct Geometry {
  Shape stride;
  Shape dilation;
  Shape pad;
  Shape pad_end;
  int64_t groups = 1;
};

/// The integer sums of (code - zero_point) * weight. Both take the output channels first.
Tensor Convolve(const Tensor& codes, int zero_point, const Tensor& weights,
                const Geometry& geometry);
Tensor Deconvolve(const Tensor& codes, int zero_point, const Tensor& weights,
                  const Geometry& geometry);

enum class Pool : uint8_t { kMax, kSum, kAverage, kAverageOfData };
/// A maximum of no data is minus infinity.
Tensor PoolValues(const Tensor& values, Pool pool, const Shape& kernel, const Geometry& geometry,
                  bool full);

/// Whether each code is the real value's nearest, saturated, give or take `slack` steps.
::testing::AssertionResult Encodes(const Tensor& codes, Grid grid, const Tensor& reals,
                                   double slack);

}  // namespace octavo::reference
