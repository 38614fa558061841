#pragma once

#include "core/weights.h"
#include "graph/quantize_rule.h"

namespace octavo {

/// Rounds to nearest. A rule that keeps floats has a range for each row along the last axis.
inline QuantizedWeights RoundWeights(const QuantizeRule& rule, const Tensor& weights) {
  if (!rule.keeps_floats || weights.rank() <= 2) return QuantizeWeights(weights, rule.pairing);
  const int64_t depth = weights.shape().back();
  QuantizedWeights rows = QuantizeWeights(weights.Reshaped({weights.size() / depth, depth}),
                                          {rule.pairing.channels > 1 ? depth : 1});
  rows.codes = rows.codes.Reshaped(weights.shape());
  return rows;
}

}  // namespace octavo
