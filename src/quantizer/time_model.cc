#include "quantizer/time_model.h"

#include <algorithm>

#include "core/shape.h"

namespace octavo {
namespace {

struct Rates {
  double multiply;
  /// For each that a node reads or writes.
  double element;
  double weight;
};
constexpr Rates kInt8Rates = {1, 5, 2};
constexpr Rates kFloatRates = {3, 14, 8};
constexpr double kTimeOfConversion = 8;
/// About a third of a microsecond.
constexpr double kTimeOfCall = 2e4;

double ElementsOf(const ValueInfo& info) {
  return info.shape && IsKnown(*info.shape) ? static_cast<double>(NumElements(*info.shape)) : 0;
}

bool IsConverted(const QuantizePlan& plan, const LayerPlan& writer, const Value& value) {
  if (plan.GroupOf(value) < 0) return false;
  if (!writer.quantized() || writer.writes_float) return true;
  return std::ranges::any_of(plan.graph->UsesOf(value),
                             [&](const Use& use) { return !plan.LayerOf(*use.node).quantized(); });
}

}  // namespace

double ModelledTime(const QuantizePlan& plan, const GraphFacts& facts) {
  double time = 0;
  for (const LayerPlan& layer : plan.layers) {
    if (facts[{layer.node}].constant) continue;
    const Rates& rates = layer.quantized() ? kInt8Rates : kFloatRates;
    for (const Value& output : OutputsOf(layer.node)) {
      if (IsConverted(plan, layer, output))
        time += kTimeOfCall + kTimeOfConversion * ElementsOf(facts[output]);
      time += (layer.writes_float ? kFloatRates : rates).element * ElementsOf(facts[output]);
    }
    const auto multiplies = static_cast<double>(facts.Multiplies(*layer.node));
    time += kTimeOfCall + rates.multiply * multiplies;
    for (const Value& input : layer.node->inputs()) {
      // A lookup reads little of its table.
      const double rate = !facts[input].constant ? rates.element
                          : multiplies > 0       ? rates.weight
                                                 : 0;
      time += rate * ElementsOf(facts[input]);
    }
  }
  return time;
}

int64_t TotalMultiplies(const Graph& graph, const GraphFacts& facts) {
  int64_t total = 0;
  for (const NodePtr& node : graph.nodes()) total += facts.Multiplies(*node);
  return total;
}

}  // namespace octavo
