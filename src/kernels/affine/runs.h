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

/// Covers the tensor with calls of `work(run, thread)`, from as many threads as its size pays for.
template <class Work>
void ForEachRun(const AxisSplit& split, const Work& work) {
  constexpr int64_t kElementsPerThread = 1 << 15;
  const bool crosses = split.inner == 1 && split.channels > 1;
  const int64_t length = crosses ? split.channels : split.inner;
  const int64_t size = split.outer * split.channels * split.inner;
  ParallelFor(size, kElementsPerThread, [&](int64_t begin, int64_t end, int thread) {
    int64_t channel = begin / split.inner % split.channels;
    int64_t count = length - begin % length;
    for (int64_t offset = begin; offset < end; offset += count, count = length) {
      work(Run{offset, std::min(count, end - offset), channel, crosses}, thread);
      channel = crosses || channel + 1 == split.channels ? 0 : channel + 1;
    }
  });
}

}  // namespace octavo::affine
