#pragma once

#include <optional>
#include <vector>

#include "passes/tokens/shape_probe.h"

// Exporters split and merge heads in many ways. Each is known by where it takes numbered elements.

namespace octavo {

/// result = factor * source
struct ScaledValue {
  Value source;
  float factor = 1;
};

/// What a node scales, if that is all it does.
std::optional<ScaledValue> ScaledBy(const Node& node, const ShapeProbes& probes);

/// A factor of one of attention's products: (batch, heads, tokens, size), or with the first two
/// axes as one.
struct HeadsValue {
  Value value;
  /// The last two axes are the other way round.
  bool transposed = false;
};

/// Heads as neighbouring channels of a (batch, tokens, channels) value.
struct HeadChannels {
  Value tokens;
  int64_t first_channel = 0;
  int64_t head_size = 0;
  /// Those that the split value has, and those that differ.
  int64_t heads = 1;
  int64_t distinct_heads = 1;
  /// The split value is this times the channels.
  float factor = 1;

  int64_t width() const { return distinct_heads * head_size; }
  bool operator==(const HeadChannels&) const = default;
};

/// The earliest value that the heads were split from.
std::optional<HeadChannels> FindSplit(const HeadsValue& split, const ShapeProbes& probes);
/// The nodes after which `mixed` has its heads side by side again. Empty if there are none such.
std::vector<NodePtr> FindMerge(const Graph& graph, const Value& mixed, int64_t heads,
                               const ShapeProbes& probes);

}  // namespace octavo
