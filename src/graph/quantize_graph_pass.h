#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/range.h"
#include "core/weights.h"
#include "graph/quantize_plan.h"

namespace octavo {

/// 8-bit data with its range.
struct QuantizedValue {
  Value data;
  Value min;
  Value max;
};

/// The numbers that a plan leaves open.
struct QuantizeChoices {
  /// The type of values whose range is found at run time.
  DType dtype = DType::kUInt8;
  /// By group. nullopt, or no entry, has the range found at run time.
  std::vector<std::optional<Encoding>> encodings;
  /// By node name. Other layers' weights are rounded to nearest.
  std::map<std::string, QuantizedWeights> weights;
  /// By node name: replaces the layer's bias, or gives it one.
  std::map<std::string, Tensor> biases;
};

/// Annotates a node whose output 0 is stored divided by a factor for each channel.
inline constexpr const char* kChannelScalesKey = "__channel_scales__";
/// The axis of those channels, where it is not 1.
inline constexpr const char* kChannelAxisKey = "__channel_axis__";

/// The operators that stand between float and 8-bit values.
struct BoundaryOperators {
  /// data -> (data, min, max), with the attributes of OutputRange::kCalibrated.
  const Operator* quantize = nullptr;
  /// (data, min, max) -> data
  const Operator* dequantize = nullptr;
};

/// The attributes that make an operator write this encoding.
Attributes EncodingAttributes(const Encoding& encoding);

/// Replaces the bias in what a layer becomes, or gives it one.
void SetBias(const Node& layer, const Tensor& bias, NodeSpec& spec);

/// Rewrites the planned graph to INT8. Node N becomes `quantized_N`, and its data keeps its value
/// name. A float value V is rounded by the node `V_quantize` and read back by `V_dequantize`.
Graph QuantizeGraph(const QuantizePlan& plan, const QuantizeChoices& choices,
                    const Registry& registry, const BoundaryOperators& boundary);

/// Whether a node's outputs are (data, min, max).
bool WritesRange(const Node& node);
/// The range edges of an 8-bit value in a quantized graph, or nullopt for any other value.
std::optional<QuantizedValue> FindRange(const Value& data);

}  // namespace octavo
