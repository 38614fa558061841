#include "evaluation/neighbours.h"

#include <cmath>
#include <numeric>

namespace octavo {
namespace {

/// A longer vector scores a vocabulary.
constexpr size_t kWidestEmbedding = 4096;
/// Cosines as close as this are a tie, as they are between copies of one sample.
constexpr float kCosineTie = 1e-6F;

float DotOf(const float* a, const float* b, size_t width) {
  return std::transform_reduce(a, a + width, b, 0.0F);
}

void AppendUnit(std::span<const float> vector, std::vector<float>& units) {
  const double length = std::sqrt(std::transform_reduce(
      vector.begin(), vector.end(), 0.0, std::plus(), [](double x) { return x * x; }));
  const bool has_direction = length > 0 && std::isfinite(length);
  for (const float x : vector) units.push_back(has_direction ? static_cast<float>(x / length) : 0);
}

struct Nearest {
  size_t index = 0;
  float cosine = -2;
};

std::vector<Nearest> NearestOthers(const std::vector<float>& units, size_t width) {
  std::vector<Nearest> nearest(units.size() / width);
  for (size_t i = 0; i < nearest.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const float cosine = DotOf(&units[i * width], &units[j * width], width);
      if (cosine > nearest[i].cosine) nearest[i] = {j, cosine};
      if (cosine > nearest[j].cosine) nearest[j] = {i, cosine};
    }
  }
  return nearest;
}

}  // namespace

void NeighbourMeter::Add(std::span<const float> actual, std::span<const float> expected) {
  if (width_ == 0) width_ = expected.size();
  applies_ &=
      expected.size() == width_ && width_ >= kNarrowestEmbedding && width_ <= kWidestEmbedding;
  if (!applies_ || expected_.size() == kMostSamples * width_) return;
  AppendUnit(actual, actual_);
  AppendUnit(expected, expected_);
}

std::optional<double> NeighbourMeter::Agreement() const {
  if (!applies_ || expected_.size() <= 2 * width_) return std::nullopt;
  const std::vector<Nearest> found = NearestOthers(actual_, width_);
  const std::vector<Nearest> wanted = NearestOthers(expected_, width_);
  double agreements = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const float cosine = DotOf(&expected_[i * width_], &expected_[found[i].index * width_], width_);
    agreements += cosine >= wanted[i].cosine - kCosineTie;
  }
  return agreements / static_cast<double>(found.size());
}

}  // namespace octavo
