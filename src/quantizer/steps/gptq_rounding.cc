#include "quantizer/steps/gptq_rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/check.h"
#include "core/shape.h"
#include "kernels/onednn/matrix_product.h"

namespace octavo {
namespace {

/// Rows or columns that are handled by plain loops, between matrix products.
constexpr int64_t kPanel = 32;

/// Row-major float32. Tensor's alignment keeps the products' rounding the same from run to run.
class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns)
      : tensor_(DType::kFloat32, {rows, columns}), columns_(columns) {}

  int64_t rows() const { return tensor_.shape()[0]; }
  int64_t columns() const { return columns_; }
  float* operator[](int64_t row) { return static_cast<float*>(tensor_.data()) + row * columns_; }
  const float* operator[](int64_t row) const {
    return static_cast<const float*>(tensor_.data()) + row * columns_;
  }

 private:
  Tensor tensor_;
  int64_t columns_;
};

/// c (m x n) += alpha * a (m x k, stored transposed if `a_form` is 'T') * b (k x n)
void AddProduct(char a_form, int64_t m, int64_t n, int64_t k, float alpha, const float* a,
                int64_t a_stride, const float* b, int64_t b_stride, float* c, int64_t c_stride) {
  AddMatrixProduct(m, n, k, alpha, {a, a_stride, a_form == 'T'}, {b, b_stride}, c, c_stride);
}

void AddScaled(float* to, const float* from, float factor, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

/// Some neighbouring inputs of one group.
struct Block {
  /// Their places among one output channel's weights, by rising power.
  std::vector<int64_t> inputs;
  /// The upper triangle of their second moments, in that order.
  Matrix moments;
  /// What was added to its diagonal.
  std::vector<float> damping;
};

Block MeasureBlock(const Patches& patches, int64_t group, int64_t begin, int64_t end) {
  const int64_t size = end - begin;
  const int64_t stride = std::ssize(patches.codes) / patches.rows;
  const uint8_t* codes = patches.codes.data() + group * (stride / patches.groups) + begin;
  std::vector<int64_t> sums(size);
  std::vector<int64_t> powers(size);
  for (int64_t row = 0; row < patches.rows; ++row) {
    for (int64_t i = 0; i < size; ++i) {
      const int32_t x = codes[row * stride + i] - patches.zero_point;
      sums[i] += x;
      powers[i] += x * x;
    }
  }
  // Rounding goes from the last to the first, so the strongest inputs have the most help.
  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return powers[i]; });

  constexpr int64_t kRowsAtOnce = 512;
  constexpr int64_t kStrip = 192;
  Block block{.moments = Matrix(size, size)};
  Matrix x(std::min(kRowsAtOnce, patches.rows), size);
  for (int64_t first = 0; first < patches.rows; first += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, patches.rows - first);
    for (int64_t row = 0; row < rows; ++row) {
      const uint8_t* from = codes + (first + row) * stride;
      float* to = x[row];
      for (int64_t i = 0; i < size; ++i)
        to[i] = static_cast<float>(from[order[i]] - patches.zero_point);
    }
    for (int64_t i = 0; i < size; i += kStrip) {
      AddProduct('T', std::min(kStrip, size - i), size - i, rows, 1, x[0] + i, size, x[0] + i, size,
                 block.moments[i] + i, size);
    }
  }

  // The fewer rows there are for each input, the more of their correlation is chance.
  const auto rows = static_cast<double>(patches.rows);
  const double share_of_variance = 0.01 + 0.1 * static_cast<double>(size) / rows;
  const double mean_power =
      std::reduce(powers.begin(), powers.end(), 0.0) / static_cast<double>(size);
  for (int64_t i = 0; i < size; ++i) {
    const auto sum = static_cast<double>(sums[order[i]]);
    const double variance = static_cast<double>(powers[order[i]]) - sum * sum / rows;
    block.inputs.push_back(begin + order[i]);
    block.damping.push_back(
        static_cast<float>(share_of_variance * variance + 1e-3 * mean_power + 1));
    block.moments[i][i] += block.damping.back();
  }
  return block;
}

/// Turns the moments into U, where they are U^T U (Cholesky), with each row then divided by its
/// diagonal entry.
void Factor(Block& block) {
  Matrix& u = block.moments;
  const int64_t size = u.rows();
  for (int64_t first = 0; first < size; first += kPanel) {
    const int64_t last = std::min(size, first + kPanel);
    AddProduct('T', last - first, size - first, first, -1, u[0] + first, size, u[0] + first, size,
               u[first] + first, size);
    for (int64_t j = first; j < last; ++j) {
      for (int64_t k = first; k < j; ++k) AddScaled(u[j] + j, u[k] + j, -u[k][j], size - j);
      // Only rounding error can bring a pivot below its damping.
      const float root = std::sqrt(std::max(block.damping[j], u[j][j]));
      for (int64_t i = j + 1; i < size; ++i) u[j][i] /= root;
      u[j][j] = root;
    }
  }
  for (int64_t j = 0; j < size; ++j) {
    for (int64_t i = j + 1; i < size; ++i) u[j][i] /= u[j][j];
  }
}

/// The weights and codes of one group's output channels.
struct GroupWeights {
  const float* weights;
  int8_t* codes;
  std::span<const float> limits;
  /// For one output channel.
  int64_t size;
  WeightPairing pairing;

  /// The input that shares a 16-bit sum with this one, or -1.
  int64_t PartnerOf(int64_t input) const {
    const int64_t taps = size / pairing.channels;
    const int64_t other = (input / taps) ^ 1;
    return other < pairing.channels ? other * taps + input % taps : -1;
  }
};

void RoundBlock(const GroupWeights& group, const Block& block) {
  const Matrix& u = block.moments;
  const int64_t size = u.rows();
  const int64_t outputs = std::ssize(group.limits);
  // In steps, by input and then by output channel: the weights, and once rounded, their errors.
  Matrix errors(size, outputs);
  Matrix targets(size, outputs);
  for (int64_t output = 0; output < outputs; ++output) {
    const float scale = WeightScale(group.limits[output]);
    const float* weights = group.weights + output * group.size;
    for (int64_t j = 0; j < size; ++j) errors[j][output] = weights[block.inputs[j]] / scale;
  }
  std::copy_n(errors[0], size * outputs, targets[0]);

  for (int64_t last = size; last > 0; last -= kPanel) {
    const int64_t first = std::max<int64_t>(0, last - kPanel);
    AddProduct('N', last - first, outputs, size - last, 1, u[first] + last, size, errors[last],
               outputs, targets[first], outputs);
    for (int64_t j = last; j-- > first;) {
      for (int64_t i = j + 1; i < last; ++i) AddScaled(targets[j], errors[i], u[j][i], outputs);
      const int64_t partner = group.PartnerOf(block.inputs[j]);
      for (int64_t output = 0; output < outputs; ++output) {
        int8_t* codes = group.codes + output * group.size;
        // A partner that is still to come is 0, and so binds nothing.
        const int taken = partner < 0 ? 0 : codes[partner];
        const auto low = static_cast<float>(std::max(-127, -kPairLimit - taken));
        const auto high = static_cast<float>(std::min(127, kPairLimit - taken));
        const float code = std::rint(std::min(high, std::max(low, targets[j][output])));
        codes[block.inputs[j]] = static_cast<int8_t>(code);
        errors[j][output] -= code;
      }
    }
  }
}

}  // namespace

QuantizedWeights RoundWithGptq(const Tensor& weights, WeightPairing pairing,
                               const Patches& patches) {
  QuantizedWeights result{Tensor(DType::kInt8, weights.shape()), WeightLimits(weights, pairing)};
  const int64_t size = Product(weights.shape(), 1, weights.rank());
  const int64_t outputs = weights.shape()[0] / patches.groups;
  const int64_t blocks = CeilDiv(size, kRoundingBlock);
  for (int64_t g = 0; g < patches.groups; ++g) {
    const GroupWeights group{weights.values<float>().data() + g * outputs * size,
                             result.codes.values<int8_t>().data() + g * outputs * size,
                             std::span(result.limits).subspan(g * outputs, outputs), size, pairing};
    for (int64_t b = 0; b < blocks; ++b) {
      Block block = MeasureBlock(patches, g, size * b / blocks, size * (b + 1) / blocks);
      Factor(block);
      RoundBlock(group, block);
    }
  }
  return result;
}

}  // namespace octavo
