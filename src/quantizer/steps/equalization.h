#pragma once

#include "quantizer/recipe.h"

namespace octavo {

/// Factors of at most 1 that stretch a value's narrow channels towards its whole range, so that
/// they get finer steps. Only values that change are listed.
ChannelFactors FindChannelFactors(const QuantizePlan& plan, const Statistics& statistics,
                                  const ShapeMap& shapes);

/// The graph in which those values are divided by their factors. The layers that write and read
/// them make up for it, so it costs nothing at run time.
Graph ApplyChannelFactors(const Graph& graph, const ChannelFactors& factors);

}  // namespace octavo
