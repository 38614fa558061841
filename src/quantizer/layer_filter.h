#pragma once

#include <functional>
#include <map>
#include <string>

#include "graph/quantize_plan.h"

namespace octavo {

/// Puts the user's `calib_layer` to the values of a fused graph. A value stands for several of the
/// user's: "relu0_output" for "conv0_output" too. A filter that picks layers picks the value by any
/// of those names, and one that rules layers out rules it out by any.
class LayerFilter {
 public:
  /// The plan is one without a filter.
  LayerFilter(std::function<bool(const std::string&)> accepts, const QuantizePlan& plan);

  bool Calibrates(const std::string& name);
  /// Whether the plan has values to calibrate, and it accepts none.
  bool accepts_nothing() const { return accepts_nothing_; }

 private:
  enum class Rule : uint8_t { kAnyName, kAllNames, kOwnName };

  /// Asks the user's function once for each name.
  bool Accepts(const std::string& name);
  Rule FindRule(const QuantizePlan& plan, const std::vector<std::string>& rounded);

  std::function<bool(const std::string&)> accepts_;
  std::map<std::string, bool> answers_;
  /// By value: the user's values that were merged into it.
  std::map<std::string, std::vector<std::string>> merged_;
  Rule rule_ = Rule::kAnyName;
  bool accepts_nothing_ = false;
};

}  // namespace octavo
