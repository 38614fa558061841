#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "calibration/samples.h"

namespace octavo {

/// How one of a model's inputs tells real tokens from padding.
struct PaddingMask {
  enum class Kind : uint8_t {
    /// A place is padding where the input holds `mark`: 0 in a usual mask, or the padding's own id.
    kMarksPadding,
    /// A place is real where it holds `mark`: 0 in an inverted mask, or in one that is added.
    kMarksReal,
    /// It counts the real tokens, which come first.
    kLength,
  };

  /// Its place among the graph's inputs.
  int input = 0;
  Kind kind = Kind::kMarksPadding;
  double mark = 0;
};

/// Where a model's samples hold a sequence of tokens.
struct Tokens {
  /// The input with the ids or vectors, and its token axis.
  int input = 0;
  int axis = 1;
  std::optional<PaddingMask> mask;

  /// With the padding.
  int64_t Length(const Sample& sample) const { return sample.inputs[input].shape()[axis]; }
  /// The places that are no padding, in rising order.
  std::vector<int64_t> RealPlaces(const Sample& sample) const;
};

/// Whether a sample shows enough for FindTokens: it has two places or more, and they differ.
bool CanShowTokens(const Sample& sample);

/// nullopt for a model that takes neither ids nor a masked sequence. Names count for nothing: an
/// input is the mask if the outputs ignore a token that it hides, and heed one that it shows.
/// Finding that out costs a few runs of one sample, which need not be padded itself.
std::optional<Tokens> FindTokens(const Graph& graph, std::span<const Sample> samples);

/// By value id: the axes that have an entry for each token.
std::vector<std::vector<int>> TokenAxes(const Graph& graph, const Tokens& tokens,
                                        const Sample& sample);

/// Only those entries of the axes. It shares the tensor's memory if they are all.
Tensor KeepPlaces(Tensor tensor, std::span<const int> axes, std::span<const int64_t> places);

}  // namespace octavo
