#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace octavo {

/// A shorter vector is a few logits or measurements.
inline constexpr int kNarrowestEmbedding = 8;

/// Whether a search among embeddings finds what it finds among the reference's.
class NeighbourMeter {
 public:
  /// The search takes time in the square of their number, so later samples are left out.
  static constexpr size_t kMostSamples = 1000;

  void Add(std::span<const float> actual, std::span<const float> expected);
  /// The share of samples whose nearest other one, by cosine, is the reference's or as near.
  /// nullopt for too few samples, or for vectors that are no embeddings to judge by their length.
  std::optional<double> Agreement() const;

 private:
  size_t width_ = 0;
  bool applies_ = true;
  /// Unit vectors, one after another.
  std::vector<float> actual_;
  std::vector<float> expected_;
};

}  // namespace octavo
