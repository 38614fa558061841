#pragma once

#include <vector>

#include "calibration/statistics.h"
#include "graph/quantize_plan.h"

namespace octavo {

/// Which channels of which values can be scaled without changing what a graph computes, and which
/// must then be scaled together, as the two sides of an add must.
struct ChannelLinks {
  /// By value id: a link for each channel of its statistics. Empty for a value without channels.
  std::vector<std::vector<int>> links;
  /// By link: whether it leads to something that could not undo a factor, such as an output.
  std::vector<bool> is_fixed;
};

/// `shapes` are typical ones. Values whose statistics have no entry for each channel are fixed.
ChannelLinks LinkChannels(const QuantizePlan& plan, const Statistics& statistics,
                          const ShapeMap& shapes);

/// The upper bound of the clip with which a node ends, or infinity.
float FinalClipOf(const Node& node);

}  // namespace octavo
