#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/tokens/attention.h"
#include "runtime/tokens/token_code.h"

namespace octavo {

/// Which token each of some rows holds.
struct TokenRows {
  int64_t count = 0;
  int32_t* sequences = nullptr;
  int32_t* places = nullptr;
  /// Their queries are these rows, and their keys all rows.
  std::span<kernels::AttendedSequence> runs;
};

/// How an input of the block is read in one call.
struct TokenInput {
  DType dtype = DType::kFloat32;
  Shape shape;
  /// In rows, or in indices. 0 where it is broadcast.
  int64_t sequence_stride = 0;
  int64_t place_stride = 0;
};

/// A group of sequences on its way through the stages.
struct TokenFrame {
  const KernelArgs& args;
  std::span<const TokenInput> inputs;
  int64_t length = 0;
  /// Every token that is computed, and the first of each sequence.
  std::array<TokenRows, 2> rows;
  /// TokenStages::bytes_a_row for each of the former.
  std::byte* values = nullptr;
  std::byte* attention_scratch = nullptr;
  size_t attention_bytes = 0;

  /// The terms in these inputs, as the start of `storage`.
  std::span<const kernels::ScoreTerm> Terms(const std::vector<int>& from,
                                            std::span<kernels::ScoreTerm> storage) const;
};

/// One parallel loop.
struct TokenStage {
  std::function<void(const TokenFrame&)> run;
  /// Its multiplies are for one row, and for attention for one key of it.
  LayerProfile description;
  bool first_only = false;
  bool attends = false;
};

/// Instructions with their weights packed and their values laid out, for any number of tokens.
struct TokenStages {
  std::vector<TokenStage> stages;
  size_t bytes_a_row = 0;
};

TokenStages LowerToStages(const TokenCode& code, WeightCache& weights);

}  // namespace octavo
