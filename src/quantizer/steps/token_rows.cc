#include "quantizer/steps/token_rows.h"

#include <algorithm>
#include <numeric>

#include "calibration/running.h"
#include "core/shape.h"
#include "graph/infer.h"

namespace octavo {

bool RoundsTokens(const LayerPlan& layer) {
  return layer.quantized() && layer.rule.keeps_floats && layer.rule.compute_bound &&
         Int8FormOf(layer).has_value();
}

std::span<const Sample> SamplesForTokens(const Int8Model& model, std::span<const Sample> samples) {
  constexpr int64_t kEnoughRows = 8192;
  constexpr int64_t kFewestSamples = 16;
  const GraphFacts facts =
      Infer(*model.plan.graph, WithShapes(InputShapes(model.graph, samples[0])));
  int64_t rows = 1;
  for (const LayerPlan& layer : model.plan.layers) {
    const std::optional<Shape>& shape = facts[{layer.node}].shape;
    if (RoundsTokens(layer) && shape) rows = std::max(rows, Product(*shape, 0, Rank(*shape) - 1));
  }
  // The first sample says little about the length of a text, and most of it may be padding.
  constexpr int64_t kLongestText = 128;
  if (rows <= kLongestText) return samples;
  return samples.first(std::min(std::ssize(samples), std::max(kFewestSamples, kEnoughRows / rows)));
}

std::vector<int64_t> SpreadPositions(int64_t count, int64_t wanted, size_t sample) {
  std::vector<int64_t> positions(std::min(count, wanted));
  auto stride = static_cast<int64_t>(0.6180339887 * static_cast<double>(count));
  while (std::gcd(stride, count) > 1) ++stride;
  int64_t position =
      positions.empty() ? 0 : static_cast<int64_t>(sample) * wanted % count * stride % count;
  for (int64_t& entry : positions) {
    entry = position;
    position = (position + stride) % count;
  }
  return positions;
}

std::vector<float> PickTokenRows(const LiveValue& live, const PaddingFilter& padding,
                                 std::span<const Sample> samples, size_t sample, int64_t width,
                                 int64_t wanted) {
  const Tensor real = padding.RealPart(PlainCopy(live), live.value, samples[sample]);
  std::vector<float> rows;
  for (const int64_t row : SpreadPositions(real.size() / width, wanted, sample)) {
    const std::span from = real.values<float>().subspan(row * width, width);
    rows.insert(rows.end(), from.begin(), from.end());
  }
  return rows;
}

}  // namespace octavo
