#include "support/quantized_reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "support/testing.h"

namespace octavo::reference {
namespace {

using Triple = std::array<int64_t, 3>;

Triple Last3(const Shape& list, size_t count, int64_t fill) {
  Triple result = {fill, fill, fill};
  if (!list.empty()) std::copy(list.end() - count, list.end(), result.end() - count);
  return result;
}

int64_t Volume(Triple size) { return size[0] * size[1] * size[2]; }

/// A sliding window on three axes.
struct Walk {
  size_t rank;
  Triple input, kernel, stride, dilation, pad, pad_end;

  Walk(const Shape& data, const Shape& taps, const Geometry& geometry)
      : rank(data.size() - 2),
        input(Last3(data, rank, 1)),
        kernel(Last3(taps, rank, 1)),
        stride(Last3(geometry.stride, rank, 1)),
        dilation(Last3(geometry.dilation, rank, 1)),
        pad(Last3(geometry.pad, rank, 0)),
        pad_end(geometry.pad_end.empty() ? pad : Last3(geometry.pad_end, rank, 0)) {}

  int64_t Extent(int axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }

  Triple Windows(bool full) const {
    Triple count;
    for (int a = 0; a < 3; ++a) {
      const int64_t room = input[a] + pad[a] + pad_end[a] - Extent(a);
      count[a] = 1 + (room + (full ? stride[a] - 1 : 0)) / stride[a];
    }
    return count;
  }

  Triple Position(Triple window, Triple tap) const {
    for (int a = 0; a < 3; ++a) window[a] = window[a] * stride[a] - pad[a] + tap[a] * dilation[a];
    return window;
  }

  Tensor Zeros(int64_t batch, int64_t channels, Triple size) const {
    Shape shape = {batch, channels};
    for (size_t a = 3 - rank; a < 3; ++a) shape.push_back(size[a]);
    return {DType::kFloat64, shape};
  }
};

template <class Visit>
void ForEach(Triple size, const Visit& visit) {
  int64_t index = 0;
  for (int64_t z = 0; z < size[0]; ++z) {
    for (int64_t y = 0; y < size[1]; ++y) {
      for (int64_t x = 0; x < size[2]; ++x) visit(Triple{z, y, x}, index++);
    }
  }
}

/// -1 outside.
int64_t IndexIn(Triple size, Triple at) {
  for (int a = 0; a < 3; ++a) {
    if (at[a] < 0 || at[a] >= size[a]) return -1;
  }
  return (at[0] * size[1] + at[1]) * size[2] + at[2];
}

/// A convolution's windows are its outputs, and a deconvolution's its inputs.
Tensor SumProducts(const Tensor& codes, int zero_point, const Tensor& weights,
                   const Geometry& geometry, const Walk& walk, Triple size, bool transposed) {
  const Tensor wide = codes.As(DType::kInt32);
  const std::span x = wide.values<int32_t>();
  const std::span w = weights.values<int8_t>();
  const int64_t outputs = weights.shape()[0];
  const int64_t inputs = weights.shape()[1];
  Tensor result = walk.Zeros(codes.shape()[0], outputs, size);
  const std::span y = result.values<double>();
  ForEach(transposed ? walk.input : size, [&](Triple window, int64_t window_index) {
    ForEach(walk.kernel, [&](Triple tap, int64_t tap_index) {
      const int64_t reached = IndexIn(transposed ? size : walk.input, walk.Position(window, tap));
      for (int64_t plane = 0; reached >= 0 && plane < codes.shape()[0] * outputs; ++plane) {
        const int64_t o = plane % outputs;
        const int64_t first =
            plane / outputs * codes.shape()[1] + o / (outputs / geometry.groups) * inputs;
        int64_t sum = 0;
        for (int64_t i = 0; i < inputs; ++i) {
          sum += (x[(first + i) * Volume(walk.input) + (transposed ? window_index : reached)] -
                  zero_point) *
                 w[(o * inputs + i) * Volume(walk.kernel) + tap_index];
        }
        y[plane * Volume(size) + (transposed ? reached : window_index)] += static_cast<double>(sum);
      }
    });
  });
  return result;
}

}  // namespace

Grid GridOf(Range range, DType dtype) {
  const double low = std::min(range.min, 0.0F);
  const double high = std::max(range.max, 0.0F);
  if (dtype == DType::kInt32) return {std::max(-low, high) / 0x1p31, 0};  // 2^31 - 1, as a float.
  if (dtype == DType::kInt8) return {std::max(-low, high) / 127, 0};
  const double scale = (high - low) / 255;
  return {scale, static_cast<int>(std::nearbyint(-low / scale))};
}

Tensor Map(const Tensor& values, const std::function<double(double, int64_t)>& function, int axis) {
  Tensor result = values.As(DType::kFloat64).Clone();
  const int64_t channels = axis < result.rank() ? result.shape()[axis] : 1;
  int64_t inner = 1;
  for (int a = axis + 1; a < result.rank(); ++a) inner *= result.shape()[a];
  int64_t index = 0;
  for (double& value : result.values<double>()) value = function(value, index++ / inner % channels);
  return result;
}

Tensor Zip(const Tensor& a, const Tensor& b,
           const std::function<double(double, double)>& function) {
  const int rank = std::max(a.rank(), b.rank());
  const auto size = [&](const Tensor& x, int axis) {
    return axis < rank - x.rank() ? 1 : x.shape()[axis - (rank - x.rank())];
  };
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(std::max(size(a, axis), size(b, axis)));
  const auto element = [&](const Tensor& x, int64_t index) {
    int64_t offset = 0;
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; index /= shape[axis--]) {
      offset += index % shape[axis] % size(x, axis) * stride;
      stride *= size(x, axis);
    }
    return x.values<double>()[offset];
  };
  const Tensor wide_a = a.As(DType::kFloat64);
  const Tensor wide_b = b.As(DType::kFloat64);
  Tensor result(DType::kFloat64, shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    result.values<double>()[i] = function(element(wide_a, i), element(wide_b, i));
  }
  return result;
}

Tensor Decode(const Tensor& codes, Grid grid) {
  return Map(codes, [=](double code, int64_t) { return (code - grid.zero_point) * grid.scale; });
}

Tensor Convolve(const Tensor& codes, int zero_point, const Tensor& weights,
                const Geometry& geometry) {
  const Walk walk(codes.shape(), weights.shape(), geometry);
  return SumProducts(codes, zero_point, weights, geometry, walk, walk.Windows(false), false);
}

Tensor Deconvolve(const Tensor& codes, int zero_point, const Tensor& weights,
                  const Geometry& geometry) {
  const Walk walk(codes.shape(), weights.shape(), geometry);
  Triple size;
  for (int a = 0; a < 3; ++a) {
    size[a] = (walk.input[a] - 1) * walk.stride[a] + walk.Extent(a) - walk.pad[a] - walk.pad_end[a];
  }
  return SumProducts(codes, zero_point, weights, geometry, walk, size, true);
}

Tensor PoolValues(const Tensor& values, Pool pool, const Shape& kernel, const Geometry& geometry,
                  bool full) {
  const Walk walk(values.shape(), kernel, geometry);
  const Triple size = walk.Windows(full);
  Tensor result = walk.Zeros(values.shape()[0], values.shape()[1], size);
  for (int64_t plane = 0; plane < values.shape()[0] * values.shape()[1]; ++plane) {
    const double* x = values.values<double>().data() + plane * Volume(walk.input);
    ForEach(size, [&](Triple window, int64_t window_index) {
      double largest = -std::numeric_limits<double>::infinity();
      double sum = 0;
      double count = 0;
      ForEach(walk.kernel, [&](Triple tap, int64_t) {
        const Triple at = walk.Position(window, tap);
        const int64_t index = IndexIn(walk.input, at);
        bool overhangs = false;
        for (int a = 0; a < 3; ++a) overhangs |= at[a] >= walk.input[a] + walk.pad_end[a];
        count += (pool == Pool::kAverage ? !overhangs : index >= 0) ? 1 : 0;
        if (index < 0) return;
        largest = std::max(largest, x[index]);
        sum += x[index];
      });
      result.values<double>()[plane * Volume(size) + window_index] =
          pool == Pool::kMax ? largest : (pool == Pool::kSum ? sum : sum / std::max(count, 1.0));
    });
  }
  return result;
}

::testing::AssertionResult Encodes(const Tensor& codes, Grid grid, const Tensor& reals,
                                   double slack) {
  const double low =
      codes.dtype() == DType::kInt32 ? -0x1p31 : (codes.dtype() == DType::kInt8 ? -128 : 0);
  const double high = codes.dtype() == DType::kInt32 ? 0x1p31 : low + 255;
  const auto unrounded = [=](double real, int64_t) {
    return std::clamp(real / grid.scale + grid.zero_point, low, high);
  };
  return Near(codes, Map(reals, unrounded), 0.5 + slack);
}

}  // namespace octavo::reference
