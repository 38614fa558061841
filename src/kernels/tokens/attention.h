#pragma once

#include <array>
#include <span>

#include "kernels/tokens/row_kernels.h"
#include "kernels/tokens/row_operation.h"

namespace octavo::kernels {

/// A key that gets at most this added to its scores has no weight beside one that is not masked.
inline constexpr float kHidingMask = -9000;

/// A mask or a bias that is added to the scores. It has a stride of 0 where it is broadcast.
struct ScoreTerm {
  const float* data = nullptr;
  /// For the sequence, the head, the query and the key.
  std::array<int64_t, 4> strides = {};

  ScoreTerm() = default;
  /// `shape` has at most four axes.
  ScoreTerm(const float* values, std::span<const int64_t> shape);

  const float* Row(int64_t sequence, int64_t head, int64_t query) const {
    return data + sequence * strides[0] + head * strides[1] + query * strides[2];
  }
};

inline constexpr size_t kMostScoreTerms = 2;

/// Whether a term of this shape broadcasts to the scores, as far as both are known.
bool FitsScores(const Shape& term, const Shape& scores);

/// Consecutive rows that hold some of the tokens of a sequence.
struct TokenRun {
  int64_t first_row = 0;
  int64_t count = 0;
  /// Their rising places in the sequence, or null if those count from 0.
  const int32_t* places = nullptr;

  int64_t PlaceOf(int64_t token) const { return places == nullptr ? token : places[token]; }
};

struct AttendedSequence {
  /// In the batch.
  int64_t index = 0;
  TokenRun queries;
  TokenRun keys;
};

/// Whether a term hides the key at this place from all these queries of one head.
bool IsHidden(std::span<const ScoreTerm> terms, int64_t sequence, int64_t head,
              const TokenRun& queries, int64_t place);

/// softmax(scale * query @ key.T + terms) @ value for each head, a few queries at a time. Keys that
/// no query sees are left out, so that padding changes no bit of the result.
struct AttentionCall {
  AttentionHeads heads;
  ConstRows query;
  ConstRows key;
  ConstRows value;
  std::span<const ScoreTerm> terms;
  std::span<const AttendedSequence> sequences;
  /// It has the rows of the query.
  Rows output;
};

/// For each thread.
size_t AttentionScratchBytes(const RowKernels& kernels, const AttentionHeads& heads,
                             int64_t most_keys);
void RunAttention(const RowKernels& kernels, const AttentionCall& call, std::byte* scratch,
                  size_t bytes_a_thread);

}  // namespace octavo::kernels
