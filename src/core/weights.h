#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

/// Without VNNI, x86 adds two u8 * s8 products in a saturating 16-bit lane. No input can overflow
/// it if the positive weights of the pair sum to at most this, and the negative ones likewise.
inline constexpr int kPairLimit = 128;

/// Reads a weight tensor as (output channel, input channel, tap). The pair rule binds input
/// channels (2i, 2i + 1) of one tap.
struct WeightPairing {
  /// 1 leaves every weight alone with all 8 bits, as for a depthwise convolution.
  int64_t channels = 1;
};

struct QuantizedWeights {
  /// int8, in the shape of the float weights.
  Tensor codes;
  /// Output channel c has the range [-limits[c], limits[c]].
  std::vector<float> limits;
};

/// The smallest range of each output channel at which its weights obey the pair rule.
std::vector<float> WeightLimits(const Tensor& weights, WeightPairing pairing);
/// Rounds to nearest at those ranges, within the pair rule.
QuantizedWeights QuantizeWeights(const Tensor& weights, WeightPairing pairing);
/// The codes that float weights were dequantized from, or nullopt if they never had any. Reading
/// them off the numbers works whatever has been transposed or folded into them since. A channel
/// whose zero point takes it past int8 is rounded again.
std::optional<QuantizedWeights> RecoverCodes(const Tensor& weights);
Tensor DequantizeWeights(const QuantizedWeights& weights);
bool ObeysPairRule(const Tensor& codes, WeightPairing pairing);

inline float WeightScale(float limit) { return ToQuantParams({-limit, limit}, DType::kInt8).scale; }

}  // namespace octavo
