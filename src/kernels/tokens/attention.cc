#include "kernels/tokens/attention.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/shape.h"
#include "kernels/tokens/head_products.h"

namespace octavo::kernels {
namespace {

/// One head of one sequence.
class HeadAttention {
 public:
  HeadAttention(const RowKernels& kernels, const AttentionHeads& heads, int64_t most_keys,
                ScratchLines& scratch)
      : kernels_(kernels),
        heads_(heads),
        products_(kernels, heads, most_keys, scratch),
        tokens_(scratch.Take<int32_t>(most_keys)),
        places_(scratch.Take<int32_t>(most_keys)) {}

  void Run(const AttentionCall& call, const AttendedSequence& sequence, int64_t head, int64_t begin,
           int64_t end) {
    if (begin >= end) return;
    ChooseKeys(call, sequence, head);
    const ConstRows queries = call.query.From(sequence.queries.first_row, head * heads_.key_size);
    const Rows output = call.output.From(sequence.queries.first_row, head * heads_.value_size);
    if (count_ == 0) {
      for (int64_t i = begin; i < end; ++i) std::fill_n(output[i], heads_.value_size, 0.0F);
      return;
    }
    const int64_t key_head = head / (heads_.heads / heads_.key_heads);
    const auto chosen = [&](ConstRows rows, int64_t size) {
      return ChosenRows{rows.From(sequence.keys.first_row, key_head * size), tokens_, count_, size};
    };
    products_.Pack(chosen(call.key, heads_.key_size), chosen(call.value, heads_.value_size));
    std::array<bool, kMostScoreTerms> is_idle = {};
    for (size_t t = 0; t < call.terms.size(); ++t)
      is_idle[t] = IsIdle(call.terms[t], sequence.index, head);
    for (int64_t first = begin; first < end; first += kMostScoreRows) {
      const int64_t rows = std::min(kMostScoreRows, end - first);
      const Rows scores = products_.Scores(queries.From(first), rows);
      for (size_t t = 0; t < call.terms.size(); ++t) {
        const ScoreTerm& term = call.terms[t];
        for (int64_t i = 0; i < rows && !is_idle[t]; ++i) {
          AddTerm(term.Row(sequence.index, head, sequence.queries.PlaceOf(first + i)),
                  term.strides[3], scores[i]);
        }
      }
      products_.Mix(rows, output.From(first));
    }
  }

 private:
  /// A query that sees no key spreads its weight over all, so then none can be left out.
  bool EveryQuerySeesAKey(const AttentionCall& call, const AttendedSequence& sequence,
                          int64_t head) const {
    for (int64_t query = 0; query < sequence.queries.count; ++query) {
      const auto is_seen = [&](int32_t place) {
        float sum = 0;
        for (const ScoreTerm& term : call.terms) {
          sum += term.Row(sequence.index, head,
                          sequence.queries.PlaceOf(query))[place * term.strides[3]];
        }
        return sum > kHidingMask / 8;
      };
      if (std::none_of(places_, places_ + count_, is_seen)) return false;
    }
    return true;
  }

  void ChooseKeys(const AttentionCall& call, const AttendedSequence& sequence, int64_t head) {
    for (const bool all : {false, true}) {
      count_ = 0;
      for (int64_t token = 0; token < sequence.keys.count; ++token) {
        const int64_t place = sequence.keys.PlaceOf(token);
        if (!all && IsHidden(call.terms, sequence.index, head, sequence.queries, place)) continue;
        tokens_[count_] = static_cast<int32_t>(token);
        places_[count_++] = static_cast<int32_t>(place);
      }
      if (count_ == sequence.keys.count || EveryQuerySeesAKey(call, sequence, head)) return;
    }
  }

  /// Whether a term adds 0 to every score that counts, as a mask of the padding does.
  bool IsIdle(const ScoreTerm& term, int64_t sequence, int64_t head) const {
    const float* row = term.Row(sequence, head, 0);
    return term.strides[2] == 0 && std::all_of(places_, places_ + count_, [&](int32_t place) {
             return row[place * term.strides[3]] == 0;
           });
  }

  void AddTerm(const float* row, int64_t stride, float* scores) const {
    if (stride == 1 && places_[count_ - 1] - places_[0] == count_ - 1) {
      return kernels_.combine(scores, row + places_[0], count_, RowArithmetic::kAdd, scores);
    }
    for (int64_t k = 0; k < count_; ++k) scores[k] += row[places_[k] * stride];
  }

  const RowKernels& kernels_;
  AttentionHeads heads_;
  HeadProducts products_;
  /// Of the keys that count: which of the sequence's rows they are, and their places.
  int32_t* tokens_;
  int32_t* places_;
  int64_t count_ = 0;
};

}  // namespace

ScoreTerm::ScoreTerm(const float* values, std::span<const int64_t> shape) : data(values) {
  int64_t stride = 1;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    strides[strides.size() - back] = size == 1 ? 0 : stride;
    stride *= size;
  }
}

bool FitsScores(const Shape& term, const Shape& scores) {
  return term.size() <= scores.size() &&
         std::equal(term.rbegin(), term.rend(), scores.rbegin(), [](int64_t own, int64_t wanted) {
           return own == 1 || own == wanted || own == kUnknownDim || wanted == kUnknownDim;
         });
}

bool IsHidden(std::span<const ScoreTerm> terms, int64_t sequence, int64_t head,
              const TokenRun& queries, int64_t place) {
  return std::ranges::any_of(terms, [&](const ScoreTerm& term) {
    // From the last, which under a causal mask sees the most.
    for (int64_t query = queries.count; query-- > 0;) {
      if (!(term.Row(sequence, head, queries.PlaceOf(query))[place * term.strides[3]] <=
            kHidingMask))
        return false;
      if (term.strides[2] == 0) break;
    }
    return true;
  });
}

size_t AttentionScratchBytes(const RowKernels& kernels, const AttentionHeads& heads,
                             int64_t most_keys) {
  ScratchLines lines(nullptr);
  const HeadAttention counted(kernels, heads, most_keys, lines);
  return lines.bytes();
}

void RunAttention(const RowKernels& kernels, const AttentionCall& call, std::byte* scratch,
                  size_t bytes_a_thread) {
  const int64_t heads = std::ssize(call.sequences) * call.heads.heads;
  if (heads == 0) return;
  int64_t most_keys = 0;
  int64_t scores = 0;
  for (const AttendedSequence& sequence : call.sequences) {
    most_keys = std::max(most_keys, sequence.keys.count);
    scores += (sequence.queries.count + kTileRows) * sequence.keys.count * call.heads.heads;
  }
  // A head is shared out only if there are too few, since each part packs the keys again.
  const int64_t parts = AvailableThreads() == 1 ? 1 : CeilDiv(2 * AvailableThreads(), heads);
  const int64_t work = scores / heads / parts * (call.heads.key_size + call.heads.value_size) / 8;
  ParallelFor(heads * parts, GrainFor(work), [&](int64_t begin, int64_t end, int thread) {
    ScratchLines lines(scratch + thread * bytes_a_thread);
    HeadAttention attention(kernels, call.heads, most_keys, lines);
    for (int64_t item = begin; item < end; ++item) {
      const AttendedSequence& sequence = call.sequences[item / parts / call.heads.heads];
      const int64_t queries = sequence.queries.count;
      attention.Run(call, sequence, item / parts % call.heads.heads,
                    queries * (item % parts) / parts, queries * (item % parts + 1) / parts);
    }
  });
}

}  // namespace octavo::kernels
