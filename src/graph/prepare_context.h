#pragma once

#include <utility>
#include <vector>

#include "graph/value_info.h"
#include "kernels/kernel.h"

namespace octavo {

/// Every type and shape is known here, and AvailableThreads() is what Run will have.
class PrepareContext : public NodeFacts {
 public:
  PrepareContext(NodeFacts facts, std::vector<Layout> layouts, WeightCache& weights)
      : NodeFacts(std::move(facts)), layouts_(std::move(layouts)), weights_(&weights) {}

  /// How the input lies now. Asking for it so costs no conversion.
  Layout layout(SlotRef slot) const { return layouts_[slot.In(node())]; }
  WeightCache& weights() const { return *weights_; }

 private:
  std::vector<Layout> layouts_;
  WeightCache* weights_;
};

}  // namespace octavo
