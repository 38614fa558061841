#pragma once

#include <optional>
#include <span>

#include "graph/node.h"

namespace octavo {

/// The channel axes of a node's input 0 and output 0. A negative one counts from the end.
struct ChannelAxes {
  int64_t in = 1;
  int64_t out = 1;
};

/// For a layer or a batch norm whose parameters are constants, which can then take in a factor for
/// each of those channels.
std::optional<ChannelAxes> AbsorbsFactors(const Node& node);

/// Changes the parameters in `spec`, that of such a node, for data that has been divided by `in`
/// and an output that is to be divided by `out`. An empty list stands for ones.
void AbsorbFactors(const Node& node, std::span<const float> in, std::span<const float> out,
                   NodeSpec& spec);

}  // namespace octavo
