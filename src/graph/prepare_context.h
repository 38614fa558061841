#pragma once

#include <utility>
#include <vector>

#include "graph/value_info.h"
#include "kernels/kernel.h"

namespace octavo {

/// Every type and shape is known here, and AvailableThreads() is what Run will have.
class PrepareContext : public NodeFacts {
 public:
  PrepareContext(NodeFacts facts, std::vector<Layout> layouts, WeightCache& weights,
                 bool is_result = false)
      : NodeFacts(std::move(facts)),
        layouts_(std::move(layouts)),
        weights_(&weights),
        is_result_(is_result) {}

  /// How the input lies now. Asking for it so costs no conversion.
  Layout layout(SlotRef slot) const { return layouts_[slot.In(node())]; }
  WeightCache& weights() const { return *weights_; }
  /// Whether output 0 goes to the caller, who gets it plain.
  bool is_result() const { return is_result_; }

 private:
  std::vector<Layout> layouts_;
  WeightCache* weights_;
  bool is_result_;
};

}  // namespace octavo
