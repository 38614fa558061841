#include "support/float_layers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/shape.h"

namespace octavo {
namespace {

std::vector<Shape> AllIndices(const Shape& shape) {
  std::vector<Shape> indices(NumElements(shape), shape);
  for (size_t flat = 0; flat < indices.size(); ++flat) {
    auto rest = static_cast<int64_t>(flat);
    for (int axis = Rank(shape) - 1; axis >= 0; rest /= shape[axis--]) {
      indices[flat][axis] = rest % shape[axis];
    }
  }
  return indices;
}

Shape Spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

int64_t Span(const PlainWindow& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilate[axis] + 1;
}

/// Where a tap of a window lands in a map of this size.
struct Landing {
  int64_t offset = 0;
  bool in_data = true;
  bool in_data_or_padding = true;

  Landing(const PlainWindow& window, const Shape& position, const Shape& tap, const Shape& size) {
    for (size_t axis = 0; axis < size.size(); ++axis) {
      const int64_t x =
          position[axis] * window.stride[axis] + tap[axis] * window.dilate[axis] - window.pad[axis];
      offset = offset * size[axis] + x;
      in_data &= x >= 0 && x < size[axis];
      in_data_or_padding &= x < size[axis] + window.pad_end[axis];
    }
  }
};

/// Calls `visit(narrow, wide, weight)` with the offsets of each product of a convolution from the
/// wide side to the narrow one.
template <class Visit>
void ForEachProduct(const Shape& wide, const Shape& narrow, const PlainWindow& window,
                    int64_t groups, const Visit& visit) {
  const std::vector<Shape> positions = AllIndices(Spatial(narrow));
  const std::vector<Shape> taps = AllIndices(window.kernel);
  const Shape size = Spatial(wide);
  const int64_t pixels = NumElements(size);
  const int64_t inputs = wide[1] / groups;
  for (int64_t p = 0; p < std::ssize(positions); ++p) {
    for (int64_t t = 0; t < std::ssize(taps); ++t) {
      const Landing landing(window, positions[p], taps[t], size);
      for (int64_t map = 0; landing.in_data && map < narrow[0] * narrow[1]; ++map) {
        const int64_t o = map % narrow[1];
        const int64_t first = map / narrow[1] * wide[1] + o / (narrow[1] / groups) * inputs;
        for (int64_t i = 0; i < inputs; ++i) {
          visit(map * std::ssize(positions) + p, (first + i) * pixels + landing.offset,
                (o * inputs + i) * std::ssize(taps) + t);
        }
      }
    }
  }
}

Tensor WithBias(const Shape& shape, std::vector<double> sums, const Tensor& bias) {
  const int64_t pixels = NumElements(Spatial(shape));
  for (int64_t i = 0; bias.size() > 0 && i < std::ssize(sums); ++i) {
    sums[i] += bias.values<float>()[i / pixels % shape[1]];
  }
  return Tensor(shape, sums).As(DType::kFloat32);
}

int64_t PooledSize(const PlainWindow& window, size_t axis, int64_t size,
                   const std::string& convention) {
  const double steps =
      static_cast<double>(size + window.pad[axis] + window.pad_end[axis] - Span(window, axis)) /
      static_cast<double>(window.stride[axis]);
  if (convention == "valid") return 1 + static_cast<int64_t>(std::floor(steps));
  if (convention == "same") return (size + window.stride[axis] - 1) / window.stride[axis];
  const auto last = static_cast<int64_t>(std::ceil(steps));
  const bool dropped =
      convention == "ceil" && last * window.stride[axis] >= size + window.pad[axis];
  return dropped ? last : last + 1;
}

}  // namespace

Tensor PlainConvolution(const Tensor& data, const Tensor& weight, const Tensor& bias,
                        const PlainWindow& window, int64_t groups) {
  Shape shape = {data.shape()[0], weight.shape()[0]};
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    shape.push_back(PooledSize(window, axis, data.shape()[axis + 2], "valid"));
  }
  std::vector<double> sums(NumElements(shape));
  const auto x = data.values<float>();
  const auto w = weight.values<float>();
  ForEachProduct(data.shape(), shape, window, groups,
                 [&](int64_t to, int64_t from, int64_t k) { sums[to] += double{x[from]} * w[k]; });
  return WithBias(shape, std::move(sums), bias);
}

Tensor PlainDeconvolution(const Tensor& data, const Tensor& weight, const Tensor& bias,
                          const PlainWindow& window, const Shape& adj, int64_t groups) {
  Shape shape = {data.shape()[0], weight.shape()[1] * groups};
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    shape.push_back((data.shape()[axis + 2] - 1) * window.stride[axis] + Span(window, axis) -
                    window.pad[axis] - window.pad_end[axis] + adj[axis]);
  }
  std::vector<double> sums(NumElements(shape));
  const auto x = data.values<float>();
  const auto w = weight.values<float>();
  ForEachProduct(shape, data.shape(), window, groups,
                 [&](int64_t from, int64_t to, int64_t k) { sums[to] += double{x[from]} * w[k]; });
  return WithBias(shape, std::move(sums), bias);
}

Tensor PlainPooling(const Tensor& data, const PlainWindow& window, const std::string& type,
                    const std::string& convention, bool count_padding) {
  const Shape size = Spatial(data.shape());
  Shape shape = data.shape();
  for (size_t axis = 0; axis < size.size(); ++axis) {
    shape[axis + 2] = PooledSize(window, axis, size[axis], convention);
  }
  const std::vector<Shape> positions = AllIndices(Spatial(shape));
  const std::vector<Shape> taps = AllIndices(window.kernel);
  std::vector<double> results;
  for (int64_t map = 0; map < shape[0] * shape[1]; ++map) {
    const auto values = data.values<float>().subspan(map * NumElements(size));
    for (const Shape& position : positions) {
      double largest = std::numeric_limits<float>::lowest();
      double sum = 0;
      double cubes = 0;
      int divisor = 0;
      for (const Shape& tap : taps) {
        const Landing landing(window, position, tap, size);
        divisor += (count_padding ? landing.in_data_or_padding : landing.in_data) ? 1 : 0;
        if (!landing.in_data) continue;
        const double x = values[landing.offset];
        largest = std::max(largest, x);
        sum += x;
        cubes += std::abs(x * x * x);
      }
      if (type == "max") results.push_back(largest);
      if (type == "sum") results.push_back(sum);
      if (type == "avg") results.push_back(sum / std::max(divisor, 1));
      if (type == "lp") results.push_back(std::cbrt(cubes));
    }
  }
  return Tensor(shape, results).As(DType::kFloat32);
}

Tensor PlainTranspose(const Tensor& data, const Shape& axes) {
  const Shape strides = Strides(data.shape());
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(data.shape()[axis]);
  std::vector<float> values;
  for (const Shape& index : AllIndices(shape)) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < axes.size(); ++axis) offset += index[axis] * strides[axes[axis]];
    values.push_back(data.values<float>()[offset]);
  }
  return {shape, values};
}

}  // namespace octavo
