#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "graph/prepare_context.h"
#include "kernels/epilogue.h"
#include "operator/quantization/encodings.h"

namespace octavo {

/// What gives a layer's integer sums their real values.
struct LayerScales {
  /// With the zero point as a byte: an int8 one plus 128.
  QuantParams source;
  /// One entry for all output channels, or one for each.
  std::span<const float> min_weight;
  std::span<const float> max_weight;
  std::optional<float> explicit_weight_scale;
  /// One of the two, or neither if the layer has no bias.
  std::span<const float> bias;
  std::span<const int8_t> bias_codes;
  float bias_scale = 0;

  float Bias(int64_t channel) const;
  float WeightScale(int64_t channel) const;
  /// That of an int32 output. Its step is the coarsest channel's, so that the output holds the
  /// sums themselves if the weights have one range, unless the bias would not fit.
  Range Int32Range() const;

  /// The multiplier and bias that take the raw sum of a channel, whose weights add up to
  /// `weight_sum`, to `real / step + offset`.
  std::array<float, 2> Fold(int64_t channel, int64_t weight_sum, double step, double offset) const;
};

inline constexpr int kWeightSlot = 1;

/// Finds a layer's scales among its inputs.
class ScaleReader {
 public:
  explicit ScaleReader(const NodeFacts& facts);

  /// Set if they are known before the run. They point into the node's constants.
  const std::optional<LayerScales>& fixed() const { return fixed_; }
  LayerScales At(const KernelArgs& args) const;

 private:
  InputEncoding data_;
  /// Positions among the inputs; -1 for no bias.
  int min_weight_;
  int bias_;
  int min_bias_;
  size_t range_size_;
  size_t bias_size_ = 0;
  std::optional<float> explicit_weight_scale_;
  std::optional<LayerScales> fixed_;
};

struct Bounds {
  float low;
  float high;
};

/// Removes the ReLUs and clips from the end of an epilogue, and returns what they come to.
Bounds TakeTrailingBounds(Epilogue& epilogue);

/// Adds up each of `rows` rows of weights.
void SumWeights(const int8_t* weights, int64_t row_size, std::span<int32_t> sums);
/// Whether every input keeps the sums of int8 weights, (output channels, ...), within 32 bits.
bool SumsFit32Bits(const Tensor& weights);
/// Rows of up to this many weights do so whatever they hold.
inline constexpr int64_t kLongestSafeRow = (int64_t{1} << 31) / (255 * 128);

}  // namespace octavo
