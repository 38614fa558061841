#pragma once

#include <optional>
#include <span>

#include "graph/node.h"
#include "graph/registry.h"

namespace octavo {

/// The channel axes of a node's input 0 and output 0. A negative one counts from the end.
struct ChannelAxes {
  int64_t in = 1;
  int64_t out = 1;
};

/// For a swish, and for a layer or a batch norm whose parameters are constants. They can take in a
/// factor for each of those channels.
std::optional<ChannelAxes> AbsorbsFactors(const Node& node);
/// Whether such a node can also change its units between the steps of its epilogue, so that no
/// step stands in a factor's way.
bool TakesScaleSteps(const Node& node);

/// What the values round a node have been divided by. An empty list stands for ones.
struct NodeFactors {
  std::span<const float> in;
  std::span<const float> addend;
  std::span<const float> out;
  /// Its last step is a clip whose bounds hold in the output's new units.
  bool keeps_final_clip = false;
};

/// Changes `spec`, that of such a node, to make up for them.
void AbsorbFactors(const Node& node, const NodeFactors& factors, const Registry& registry,
                   NodeSpec& spec);

}  // namespace octavo
