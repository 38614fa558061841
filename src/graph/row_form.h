#pragma once

#include <optional>
#include <vector>

#include "graph/value_info.h"
#include "kernels/epilogue.h"
#include "kernels/tokens/row_operation.h"

namespace octavo {

struct RowStep {
  /// As an operand: the result of the step before.
  static constexpr int kPrevious = -1;

  kernels::RowOperation operation;
  /// Slot positions. The last axis of each is a row, except that of a lookup's indices.
  std::vector<int> operands = {0};
  /// For attention: the slots that are added to its scores.
  std::vector<int> score_terms;
};

/// A node with one float32 output, as steps that hold for any number of tokens.
struct RowForm {
  std::vector<RowStep> steps;
};

/// From the operator's `rows`, or else its scalar function. nullopt unless the output is float32
/// and the length of its rows is known.
std::optional<RowForm> RowFormOf(const NodeFacts& facts);

/// Whether its tokens look at each other.
bool Attends(const NodeFacts& facts);

/// An activation of an epilogue, other than PReLU.
kernels::RowFunction RowFunctionOf(const EpilogueStep& step);

}  // namespace octavo
