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
/// A layer that takes scale steps leaves its addend free, unless its steps pass scales and it is
/// marked in `ties_addend`, which is by node id.
ChannelLinks LinkChannels(const QuantizePlan& plan, const Statistics& statistics,
                          const ShapeMap& shapes, const std::vector<bool>& ties_addend);

/// Whether a layer ends with a clip at [0, b] into 8 bits. That lets factors through, since a
/// channel that never reached b saturates there anyway.
bool SaturatesAtFinalClip(const LayerPlan& layer);

/// The upper bound of the clip with which a node ends, or infinity.
float FinalClipOf(const Node& node);

}  // namespace octavo
