#pragma once

#include "kernels/tokens/row_kernels.h"
#include "kernels/tokens/row_operation.h"

namespace octavo::kernels {

/// Hands out whole lines of a scratch buffer, or only counts them if that is null.
class ScratchLines {
 public:
  explicit ScratchLines(std::byte* scratch) : scratch_(scratch) {}

  template <class Element>
  Element* Take(int64_t count) {
    std::byte* start = scratch_ == nullptr ? nullptr : scratch_ + bytes_;
    bytes_ += (count * sizeof(Element) + 63) / 64 * 64;
    return reinterpret_cast<Element*>(start);
  }
  size_t bytes() const { return bytes_; }

 private:
  std::byte* scratch_;
  size_t bytes_ = 0;
};

/// The two matrix products of one head, for up to kMostScoreRows queries at a time.
class HeadProducts {
 public:
  HeadProducts(const RowKernels& kernels, const AttentionHeads& heads, int64_t most_keys,
               ScratchLines& scratch);

  /// There is at least one key.
  void Pack(const ChosenRows& keys, const ChosenRows& values);
  /// The scaled products with each key. The caller may change them.
  Rows Scores(ConstRows queries, int64_t rows);
  /// Writes softmax(scores) @ values.
  void Mix(int64_t rows, Rows output);

 private:
  bool PackAsWords(const ChosenRows& keys, const ChosenRows& values);
  /// The lanes that hold so many factors.
  int64_t Depth(int64_t count) const { return in_words_ ? (count + 1) / 2 : count; }
  void Multiply(ConstRows input, int64_t rows, const float* panels, int64_t depth, int64_t columns,
                Rows output) const;

  const RowKernels& kernels_;
  AttentionHeads heads_;
  int64_t panel_;
  float* keys_;
  float* values_;
  /// Keys or queries as words, before they are packed or multiplied.
  Rows rounded_;
  Rows scores_;
  Rows mixed_;

  int64_t count_ = 0;
  bool in_words_ = false;
  /// What one step of a word stands for.
  float key_step_ = 1;
  float value_step_ = 1;
  /// By row: what the sums of a product are multiplied with.
  float factors_[kMostScoreRows] = {};
};

}  // namespace octavo::kernels
