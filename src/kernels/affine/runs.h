#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/parallel.h"
#include "core/shape.h"

namespace octavo::affine {

/// A tensor seen as (outer, channels, inner) round one of its axes.
struct AxisSplit {
  int64_t outer = 1;
  int64_t channels = 1;
  int64_t inner = 1;

  /// With no axis, the whole tensor is one channel.
  static AxisSplit Of(const Shape& shape, std::optional<int64_t> axis) {
    const int64_t size = NumElements(shape);
    if (!axis) return {1, 1, size};
    const int at = NormalizeAxis(*axis, Rank(shape));
    if (size == 0 || shape[at] == 1) return {1, shape[at], size};
    return {Product(shape, 0, at), shape[at], Product(shape, at + 1, Rank(shape))};
  }
};

/// Neighbouring elements that one loop can handle.
struct Run {
  int64_t offset = 0;
  int64_t count = 0;
  /// Of the first element.
  int64_t channel = 0;
  /// Whether each element belongs to the next channel. Otherwise all belong to the same.
  bool crosses_channels = false;

  int64_t ChannelOf(int64_t index) const { return crosses_channels ? channel + index : channel; }
};

/// Covers the tensor with calls of `work(run, part)`, in as many parts as its size pays for
/// threads. A part's runs come in order, so sums that are kept by part round the same each time.
template <class Work>
void ForEachRun(const AxisSplit& split, const Work& work) {
  constexpr int64_t kElementsPerThread = 1 << 15;
  const bool crosses = split.inner == 1 && split.channels > 1;
  const int64_t length = crosses ? split.channels : split.inner;
  const int64_t size = split.outer * split.channels * split.inner;
  if (size == 0) return;
  const int64_t parts = std::clamp<int64_t>(size / kElementsPerThread, 1, AvailableThreads());
  const auto run_part = [&](int part) {
    const int64_t begin = size * part / parts;
    const int64_t end = size * (part + 1) / parts;
    int64_t channel = begin / split.inner % split.channels;
    int64_t count = length - begin % length;
    for (int64_t offset = begin; offset < end; offset += count, count = length) {
      work(Run{offset, std::min(count, end - offset), channel, crosses}, part);
      channel = crosses || channel + 1 == split.channels ? 0 : channel + 1;
    }
  };
  ParallelFor(parts, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t part = begin; part < end; ++part) run_part(static_cast<int>(part));
  });
}

}  // namespace octavo::affine
