#pragma once

#include <cstdint>
#include <span>

#include "graph/graph.h"

namespace octavo {

/// How many samples at a time each thread should take through the whole graph on its own. That
/// keeps values in cache, needs no barriers and makes working memory independent of the batch.
/// 0 if the batch should run whole: samples may affect each other, or there are too few.
int64_t ChooseSliceSize(const Graph& graph, std::span<const Tensor> inputs, int threads);

/// Whether slices cut this input: it starts with as long an axis as the first. The others are
/// shared.
inline bool HasBatch(const Tensor& input, std::span<const Tensor> inputs) {
  return input.rank() > 0 && input.shape()[0] == inputs[0].shape()[0];
}

}  // namespace octavo
