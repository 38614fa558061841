#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/weights.h"

namespace octavo {

/// A layer reads (x - shift) / scale, and makes up for it in its weights and bias.
struct ChannelBalance {
  std::vector<float> shifts;
  std::vector<float> scales;
};

/// The balance under which rounding each token, and the weights, is expected to add the least
/// noise to the layers that read one value. Candidates come from the first set of rows and are
/// judged on the second. nullopt if none gains enough to pay for a step in each run.
std::optional<ChannelBalance> BalanceChannels(std::span<const float> fitting_rows,
                                              std::span<const float> judging_rows,
                                              std::span<const Tensor> weights,
                                              WeightPairing pairing);

/// The (outputs, inputs) weights, with each input's column times its scale.
Tensor ScaleColumns(const Tensor& weights, std::span<const float> scales);

}  // namespace octavo
