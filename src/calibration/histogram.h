#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace octavo {

/// Counts of non-zero values, in bins whose width is a power of two. Bin i is [i, i + 1) * width.
/// A wider bin is a whole number of narrower ones, so merging is exact and its order is immaterial.
struct Histogram {
  /// Indices lie in [-kReach, kReach), and the largest magnitude in the outer half of that.
  static constexpr int32_t kReach = 4096;
  static constexpr int32_t kMinExponent = -126;
  static constexpr int32_t kMaxExponent = 116;

  struct Bin {
    int32_t index = 0;
    uint64_t count = 0;
    bool operator==(const Bin&) const = default;
  };

  /// The width is 2^exponent.
  int32_t exponent = kMinExponent;
  /// In rising order, without the empty ones.
  std::vector<Bin> bins;
  uint64_t zeros = 0;

  /// The values must be finite, and `magnitude` their largest.
  static Histogram Of(std::span<const float> values, float magnitude);
  void Merge(const Histogram& other);

  double width() const;
  /// Without the zeros.
  uint64_t Total() const;
  bool operator==(const Histogram&) const = default;
};

}  // namespace octavo
