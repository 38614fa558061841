#pragma once

#include <map>
#include <string>

#include "core/range.h"
#include "graph/graph.h"
#include "graph/registry.h"

namespace octavo {

/// What quantization-aware training has chosen.
struct TrainedRanges {
  /// With a clip in place of each fake_quantize that 8-bit codes can stand for.
  Graph graph;
  /// By the names of those nodes' values.
  std::map<std::string, Encoding> encodings;
};

TrainedRanges FindTrainedRanges(const Graph& folded, const Registry& registry);
/// Whether a graph that has not been folded rounds some of its weights.
bool HasTrainedWeights(const Graph& graph);

}  // namespace octavo
