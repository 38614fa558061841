#pragma once

#include "quantizer/recipe.h"

namespace octavo {

/// New data overshoots one channel's extremes far more often than a whole value's, so each channel
/// keeps room to grow by one of these factors at least.
inline constexpr double kUsualHeadroom = 2;
inline constexpr double kTightHeadroom = 1.3;

/// Factors of at most 1 that stretch a value's narrow channels towards its whole range, so that
/// they get finer steps. Only values that change are listed.
ChannelFactors FindChannelFactors(const QuantizePlan& plan, const Statistics& statistics,
                                  const ShapeMap& shapes, double headroom = kUsualHeadroom);

/// The planned graph with those values divided by their factors. The layers that write and read
/// them make up for it in numbers that they multiply by anyway.
Graph ApplyChannelFactors(const QuantizePlan& plan, const ChannelFactors& factors,
                          const Registry& registry);

}  // namespace octavo
