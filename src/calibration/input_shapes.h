#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace octavo {

/// How rows of a batch make up the inputs of one run.
struct SampleSize {
  /// More than 1 only for a model whose first axis is fixed and is no batch axis.
  int64_t rows = 1;
  /// More than 1 for a model with a fixed batch size. Filling its batch with copies of one sample
  /// keeps the result independent of which samples arrive together.
  int64_t copies = 1;
};

/// For a batch of these shapes, in the order of the graph's inputs, of which those marked `batched`
/// have a row for each sample. If the model cannot take them, the error says what looks wrong.
SampleSize FindSampleSize(const Graph& graph, const std::vector<Shape>& shapes,
                          const std::vector<bool>& batched);

/// By the batch's keys, for the inputs that have one: the axis that the model keeps its samples
/// along, as it does axis 1 if time comes first. Empty unless one of them is not axis 0.
std::map<std::string, int> FindUnusualSampleAxes(const Graph& graph, const ShapeMap& batch);

/// The first dimension that an input declares, or kUnknownDim.
int64_t DeclaredRows(const Node& input);

}  // namespace octavo
