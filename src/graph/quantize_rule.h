#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/weights.h"
#include "graph/value_info.h"

namespace octavo {

enum class InputRole : uint8_t {
  /// Passed on as it is: a bias, a slope, a shape.
  kUnchanged,
  /// 8-bit data with its range.
  kActivation,
  /// A constant that becomes int8 with a range for each index of its first axis.
  kWeight,
};

enum class OutputRange : uint8_t {
  /// Its own. The target takes `out_type` (uint8, int8 or float32; float32 has no range outputs)
  /// and the optional `min_calib_range`, `max_calib_range`, `scale` and `zero_point`. Given no
  /// range, it finds one in each run.
  kCalibrated,
  /// That of its one activation input.
  kInherited,
  /// One range for the output and all activation inputs.
  kShared,
};

/// How a float node runs in INT8, or why it does not.
struct QuantizeRule {
  /// Why the node stays float. If it is set, nothing else counts.
  std::string reason;
  /// The quantized operator. Its inputs are the float node's, then a (min, max) pair for each
  /// activation and weight, in order; its outputs are (data, min, max). Left empty, the node's own
  /// operator moves the 8-bit codes and the range goes round it.
  std::string target;
  Attributes attributes;
  /// By slot position. Those left out are kUnchanged.
  std::vector<InputRole> roles;
  OutputRange output_range = OutputRange::kCalibrated;
  WeightPairing pairing;
  /// Stands in for the kWeight input where the target wants it laid out otherwise.
  std::optional<Tensor> weight;
  /// Whether it pays for a conversion. A region of INT8 nodes with no compute-bound one stays
  /// float.
  bool compute_bound = false;
  /// It only rearranges data, so at the edge of a region it stays float and loses no precision.
  bool moves_data = false;
  /// It is worth a rounding only between INT8 layers: after one, and on the way to a compute-bound
  /// one.
  bool only_inside = false;
  /// The target reads and writes float32, and has no `out_type`. Only its weights are stored as
  /// codes, and it rounds its data itself, if at all.
  bool keeps_floats = false;
  /// A rule that keeps floats, for where the node works on tokens or follows one that does.
  std::shared_ptr<const QuantizeRule> per_token;
  bool reads_tokens = false;

  static QuantizeRule StayFloat(std::string reason) { return {.reason = std::move(reason)}; }
};

/// Shapes may be partly or wholly unknown here, and a rule must not fix the batch or image size.
class RuleContext : public NodeFacts {
 public:
  using Lookup = std::function<const ValueInfo&(const Value&)>;
  RuleContext(NodeFacts facts, Lookup lookup)
      : NodeFacts(std::move(facts)), lookup_(std::move(lookup)) {}

  /// About any value of the graph.
  const ValueInfo& InfoOf(const Value& value) const { return lookup_(value); }

 private:
  Lookup lookup_;
};

using QuantizeFunction = std::function<QuantizeRule(const RuleContext&)>;

/// The `quantize` of an operator that rearranges input 0 whatever its type, and makes up no value.
QuantizeRule MoveDataRule(const RuleContext& context);

}  // namespace octavo
