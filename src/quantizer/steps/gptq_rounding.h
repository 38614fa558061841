#pragma once

#include <cstdint>
#include <vector>

#include "core/weights.h"

namespace octavo {

/// Inputs that a layer's weights met, as unsigned codes.
struct Patches {
  int64_t rows = 0;
  /// A group's inputs are in the order of one output channel's weights.
  int64_t groups = 1;
  int32_t zero_point = 0;
  /// (rows, groups, inputs of a group)
  std::vector<uint8_t> codes;
};

/// Inputs are decorrelated in blocks of at most this many, which keeps the cost linear in a wide
/// layer's size.
inline constexpr int64_t kRoundingBlock = 1280;

/// Rounds weights one input at a time, and lets those still to come make up for the error so far on
/// these patches (GPTQ; Frantar et al., 2022). The ranges are QuantizeWeights', and the pair rule
/// holds. Runs on AvailableThreads(), whose number may change the result.
QuantizedWeights RoundWithGptq(const Tensor& weights, WeightPairing pairing,
                               const Patches& patches);

}  // namespace octavo
