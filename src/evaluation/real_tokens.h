#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "calibration/tokens.h"

namespace octavo {

/// Takes the padded places out of a graph's values, so that they count in no score.
class PaddingFilter {
 public:
  /// Samples come in the order of its inputs.
  explicit PaddingFilter(Graph graph) : graph_(std::make_shared<Graph>(std::move(graph))) {}

  const Graph& graph() const { return *graph_; }
  /// Finds the mask and the token axes, unless earlier samples showed them.
  void Learn(std::span<const Sample> samples);

  std::span<const int> AxesOf(const Value& value) const;
  bool IsAllPadding(const Sample& sample) const;
  /// What that value holds for the sample's real tokens.
  Tensor RealPart(const Tensor& tensor, const Value& value, const Sample& sample) const;

 private:
  std::shared_ptr<const Graph> graph_;
  bool learnt_ = false;
  std::optional<Tokens> tokens_;
  /// By value id.
  std::vector<std::vector<int>> axes_;
};

/// The mean of a float32 sequence's vectors, which is how a text's embedding is usually made.
Tensor MeanOverTokens(const Tensor& sequence, int axis);

}  // namespace octavo
