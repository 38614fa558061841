#pragma once

#include <span>
#include <vector>

#include "runtime/schedule.h"

namespace octavo {

/// Whether a NaN in an input could be lost before it reaches a kernel that would report it.
bool InputsNeedNanScan(std::span<const Step> steps, std::span<const Buffer> buffers);

/// Follows the NaNs of a call's inputs through its steps. Codes cannot hold a NaN, and a fused ReLU
/// makes it 0, so a model would give plausible scores for it. A NaN that the model itself replaces,
/// or that reaches an output by arithmetic, is left alone. Costs nothing until a NaN is seen.
class NanTracker {
 public:
  NanTracker(std::span<const Buffer> buffers, std::span<const void* const> inputs,
             bool scans_inputs);

  /// Whether the step reads something that a NaN of the inputs has reached.
  bool ReadsNan(const Step& step) const { return Worst(step) != State::kClean; }
  /// Call after each step, with what its kernel reported.
  void Follow(const Step& step, const KernelArgs& args, bool saw_nan) {
    if (saw_nan || !states_.empty()) Update(step, args, saw_nan);
  }
  /// The results that depend on a lost NaN.
  const std::vector<int>& spoiled_results() const { return spoiled_results_; }

 private:
  enum class State : uint8_t { kClean, kHoldsNan, kLostNan };

  State Worst(const Step& step) const;
  void Update(const Step& step, const KernelArgs& args, bool saw_nan);

  std::span<const Buffer> buffers_;
  /// By buffer. Empty while all are clean.
  std::vector<State> states_;
  std::vector<int> spoiled_results_;
};

/// Fills with NaN, in each spoiled float result, the samples that have one in an input that it
/// depends on.
void RestoreNans(const GraphFacts& facts, const Graph& graph, std::span<const Tensor> inputs,
                 std::span<const int> spoiled, std::span<Tensor> results);

}  // namespace octavo
