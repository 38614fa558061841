#include "kernels/tokens/head_products.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"

namespace octavo::kernels {
namespace {

/// With fewer keys, rounding costs more than it saves. With more, small weights get too few steps.
constexpr int64_t kFewestKeysForWords = 48;
constexpr int64_t kMostKeysForWords = 2048;

// These keep every sum below 2^31. A query and a key are rounded to this Euclidean length at most,
// which bounds their product. Weights add up to so many steps at most, and no value is longer.
constexpr float kKeySteps = 32000;
constexpr float kWeightSteps = 250000;
constexpr float kValueSteps = 8192;

/// The squares of anything shorter may have vanished.
constexpr float kShortest = 1e-15F;

}  // namespace

HeadProducts::HeadProducts(const RowKernels& kernels, const AttentionHeads& heads,
                           int64_t most_keys, ScratchLines& scratch)
    : kernels_(kernels), heads_(heads), panel_(kernels.float_panel) {
  const auto take_rows = [&](int64_t rows, int64_t width) {
    return Rows{scratch.Take<float>(rows * width), width};
  };
  const int64_t padded = RoundUp(most_keys, panel_);
  keys_ = scratch.Take<float>(padded * heads.key_size);
  values_ = scratch.Take<float>(padded * RoundUp(heads.value_size, panel_));
  rounded_ = take_rows(std::max(panel_, kMostScoreRows), RoundUp(heads.key_size, panel_) / 2);
  // Rows that lie a power of two apart would share their lines of the cache.
  scores_ = take_rows(kMostScoreRows, padded + panel_);
  mixed_ = take_rows(kMostScoreRows, RoundUp(heads.value_size, panel_));
}

void HeadProducts::Pack(const ChosenRows& keys, const ChosenRows& values) {
  count_ = keys.count;
  in_words_ = heads_.may_round && count_ >= kFewestKeysForWords && count_ <= kMostKeysForWords &&
              PackAsWords(keys, values);
  if (in_words_) return;
  kernels_.pack_keys(keys, keys_);
  kernels_.pack_values(values, values_);
}

bool HeadProducts::PackAsWords(const ChosenRows& keys, const ChosenRows& values) {
  const float key_length = kernels_.bound_lengths(keys);
  const float value_length = kernels_.bound_lengths(values);
  if (!std::isfinite(key_length + value_length) || std::min(key_length, value_length) < kShortest)
    return false;
  key_step_ = key_length / kKeySteps;
  value_step_ = value_length / kValueSteps;
  const int64_t pairs = CeilDiv(keys.width, 2);
  for (int64_t first = 0; first < count_; first += panel_) {
    const int64_t count = std::min(panel_, count_ - first);
    for (int64_t k = 0; k < count; ++k)
      kernels_.round_to_words(keys[first + k], keys.width, 1 / key_step_, rounded_[k]);
    kernels_.pack_keys({rounded_, nullptr, count, pairs}, keys_ + first * pairs);
  }
  kernels_.pack_values_as_words(values, 1 / value_step_, values_);
  return true;
}

void HeadProducts::Multiply(ConstRows input, int64_t rows, const float* panels, int64_t depth,
                            int64_t columns, Rows output) const {
  const auto multiply = in_words_ ? kernels_.multiply_words : kernels_.multiply_plainly;
  for (int64_t column = 0; column < columns; column += panel_)
    multiply(input, rows, panels + column * depth, depth, factors_, output.From(0, column));
}

Rows HeadProducts::Scores(ConstRows queries, int64_t rows) {
  const int64_t size = heads_.key_size;
  std::fill_n(factors_, rows, heads_.scale);
  if (in_words_) {
    float steps[kMostScoreRows];
    for (int64_t i = 0; i < rows; ++i) {
      const float length = kernels_.bound_lengths({queries.From(i), nullptr, 1, size});
      steps[i] = std::max(length, kShortest) / kKeySteps;
      factors_[i] *= steps[i] * key_step_;
    }
    for (int64_t i = 0; i < rows; ++i)
      kernels_.round_to_words(queries[i], size, 1 / steps[i], rounded_[i]);
    queries = rounded_;
  }
  Multiply(queries, rows, keys_, Depth(size), count_, scores_);
  return scores_;
}

void HeadProducts::Mix(int64_t rows, Rows output) {
  kernels_.exponentiate(scores_, rows, count_, factors_);
  for (int64_t i = 0; i < rows && in_words_; ++i) {
    // The highest weight is 1, and the factor is 1 over their sum.
    const float steps = std::clamp(kWeightSteps * factors_[i], 1.0F, kKeySteps);
    kernels_.round_to_words(scores_[i], RoundUp(count_, panel_), steps, scores_[i]);
    factors_[i] *= value_step_ / steps;
  }
  const int64_t size = heads_.value_size;
  if (size % panel_ == 0) return Multiply(scores_, rows, values_, Depth(count_), size, output);
  Multiply(scores_, rows, values_, Depth(count_), size, mixed_);
  for (int64_t i = 0; i < rows; ++i) std::copy_n(mixed_[i], size, output[i]);
}

}  // namespace octavo::kernels
