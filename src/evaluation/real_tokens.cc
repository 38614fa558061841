#include "evaluation/real_tokens.h"

#include <algorithm>

#include "core/shape.h"
#include "graph/axis_roles.h"

namespace octavo {
namespace {

/// For tokens that no input shows, such as the patches of an image.
std::vector<std::vector<int>> RowAxesOfLayers(const Graph& graph, const Sample& sample) {
  const GraphFacts facts = Infer(graph, WithShapes(InputShapes(graph, sample)));
  std::vector<std::vector<int>> axes;
  for (const AxisRoles& roles : FindAxisRoles(graph, facts)) {
    axes.push_back(roles.token ? std::vector{*roles.token} : std::vector<int>());
  }
  return axes;
}

}  // namespace

void PaddingFilter::Learn(std::span<const Sample> samples) {
  if (learnt_) return;
  const auto shown = std::ranges::find_if(samples, CanShowTokens);
  if (shown == samples.end()) return;
  learnt_ = true;
  tokens_ = FindTokens(*graph_, samples);
  axes_ = tokens_ ? TokenAxes(*graph_, *tokens_, *shown) : RowAxesOfLayers(*graph_, *shown);
}

std::span<const int> PaddingFilter::AxesOf(const Value& value) const {
  return learnt_ ? axes_[graph_->IdOf(value)] : std::span<const int>();
}

bool PaddingFilter::IsAllPadding(const Sample& sample) const {
  return tokens_ && tokens_->mask && tokens_->RealPlaces(sample).empty();
}

Tensor PaddingFilter::RealPart(const Tensor& tensor, const Value& value,
                               const Sample& sample) const {
  if (!tokens_ || AxesOf(value).empty()) return tensor;
  return KeepPlaces(tensor, AxesOf(value), tokens_->RealPlaces(sample));
}

Tensor MeanOverTokens(const Tensor& sequence, int axis) {
  const int64_t length = sequence.shape()[axis];
  const int64_t inner = Product(sequence.shape(), axis + 1, sequence.rank());
  const std::span<const float> values = sequence.values<float>();
  std::vector<double> means(sequence.size() / length);
  for (int64_t row = 0; row < sequence.size() / inner; ++row) {
    for (int64_t i = 0; i < inner; ++i) {
      means[row / length * inner + i] += values[row * inner + i] / static_cast<double>(length);
    }
  }
  return Tensor({std::ssize(means)}, means).As(DType::kFloat32);
}

}  // namespace octavo
