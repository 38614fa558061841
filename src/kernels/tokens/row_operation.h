#pragma once

#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/tokens/rows.h"
#include "octavo/tensor.h"

// What can be done to rows of tokens without knowing how many there are.

namespace octavo::kernels {

/// No sum of this many products of 8-bit codes can overflow 32 bits.
inline constexpr int64_t kMostTokenChannels = 1 << 16;

/// x @ weights.T + bias. With int8 weights, x is first rounded at its own extremes.
struct LinearWeights {
  /// (outputs, inputs), in float32 or int8.
  Tensor weights;
  /// For int8: one for each output.
  std::vector<float> scales;
  std::optional<Tensor> bias;

  bool quantized() const { return weights.dtype() == DType::kInt8; }
  int64_t outputs() const { return weights.shape()[0]; }
  int64_t inputs() const { return weights.shape()[1]; }
};

/// A layer norm, or without `beta` an RMS norm.
struct RowNorm {
  Tensor gamma;
  std::optional<Tensor> beta;
  float eps = 0;
};

/// Maps each element.
struct RowFunction {
  RowActivation activation;
  /// For what has no vector form.
  std::function<float(float)> scalar;
};

/// x * gain + offset. Each has an entry for every channel, or one for all.
struct RowAffine {
  std::vector<float> gain = {1};
  std::vector<float> offset = {0};
};

/// Some neighbouring channels.
struct RowSlice {
  int64_t begin = 0;
  int64_t width = 0;
};

/// The row of a table that an index names.
struct RowLookup {
  /// float32, or int8 with a scale for each row.
  Tensor table;
  std::vector<float> scales;
  /// Gives the row for an index that is none, or throws.
  std::function<int64_t(int64_t)> resolve;
};

void LookUpRow(const RowLookup& lookup, int64_t index, float* row);

struct AttentionHeads {
  int64_t heads = 1;
  /// Each serves heads / key_heads neighbouring heads of the query.
  int64_t key_heads = 1;
  int64_t key_size = 0;
  int64_t value_size = 0;
  float scale = 1;
  /// Lets the products round their factors to 16 bits, where that is faster.
  bool may_round = false;
};

/// RowArithmetic has two operands, AttentionHeads the query, key and value, and the others one.
using RowOperation = std::variant<LinearWeights, RowNorm, RowFunction, RowAffine, RowArithmetic,
                                  RowSlice, RowLookup, AttentionHeads>;

}  // namespace octavo::kernels
