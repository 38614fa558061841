#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "calibration/range_search.h"
#include "calibration/statistics.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"

namespace octavo {

/// What each channel of a value has been divided by.
struct ValueFactors {
  int axis = 1;
  std::vector<float> factors;

  /// The statistics after that division, unless they are of other channels.
  std::optional<ValueStatistics> Divide(const ValueStatistics& statistics) const;
  bool operator==(const ValueFactors&) const = default;
};
/// By value name.
using ChannelFactors = std::map<std::string, ValueFactors>;

/// Finds ranges from statistics, and remembers them. Safe to call from many threads.
class RangeChooser {
 public:
  RangeChooser(std::shared_ptr<const Statistics> statistics, RangeSearch search, DType dtype)
      : statistics_(std::move(statistics)), search_(search), dtype_(dtype) {}

  const std::shared_ptr<const Statistics>& statistics() const { return statistics_; }
  /// One range for all these values.
  Range RangeOf(const std::vector<std::string>& names) const;

 private:
  std::shared_ptr<const Statistics> statistics_;
  RangeSearch search_;
  DType dtype_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<std::string>, Range> found_;
};

/// Every choice that makes one INT8 model. The accuracy steps each edit a copy of it.
struct Recipe {
  /// Fused and float, with the channel factors folded into its weights.
  std::shared_ptr<const Graph> graph;
  ChannelFactors factors;
  /// In that graph's units. Null has every range found at run time.
  std::shared_ptr<const RangeChooser> ranges;
  /// By layer name, as is the rest.
  std::map<std::string, QuantizedWeights> weights;
  std::map<std::string, Tensor> biases;
  /// With the reason.
  std::map<std::string, std::string> kept_float;
  /// Each turns on the plan's option of that name.
  bool per_row = false;
  bool full_range_weights = false;
};

/// What a recipe comes to.
struct Int8Model {
  QuantizePlan plan;
  QuantizeChoices choices;
  Graph graph;

  /// Of a value of the planned graph. nullopt if it is never rounded, or at a run-time range.
  std::optional<Encoding> EncodingOf(const Value& value) const;
};

/// The user's settings, which hold for every recipe.
struct Quantizer {
  const Registry* registry = nullptr;
  PlanOptions plan_options;
  DType dtype = DType::kUInt8;
  /// By value name. They win over a recipe's ranges.
  std::map<std::string, Encoding> observed;
  /// By layer name: the codes that training has chosen.
  std::map<std::string, QuantizedWeights> trained_weights;

  /// Whether a step may change the units of values, which the numbers above are tied to.
  bool may_rescale() const { return observed.empty() && trained_weights.empty(); }
  QuantizePlan Plan(const Recipe& recipe) const;
  Int8Model Build(const Recipe& recipe) const;
};

/// By the name of each node in the planned graph that runs in INT8: what it became.
std::map<std::string, NodePtr> QuantizedNodes(const Int8Model& model);

/// Of a layer that runs with INT8 weights.
std::optional<LinearForm> Int8FormOf(const LayerPlan& layer);
/// Its float weights as (outputs, inputs of a group, kernel...).
Tensor FiltersOf(const Node& layer, const LinearForm& form);

}  // namespace octavo
