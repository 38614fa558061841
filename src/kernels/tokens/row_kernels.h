#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/convolution/vector_kernels.h"
#include "kernels/tokens/rows.h"

namespace octavo::kernels {

/// What becomes of the sums of one panel of output channels: activation(sum + bias) + addend.
struct PanelOutput {
  int64_t rows = 0;
  /// At most a panel's. The arrays for each channel are padded to a whole one.
  int64_t columns = 0;
  const float* bias = nullptr;
  RowActivation activation;
  ConstRows addend;
  Rows output;
};

/// The int8 weights of one panel, as the direct convolution has them.
struct IntegerPanel {
  /// It has neither pixels nor offsets.
  DirectJob steps;
  /// Which four codes each step reads.
  const uint16_t* quads = nullptr;
  /// By output channel: the sum of its weights, and their scale.
  const int32_t* totals = nullptr;
  const float* scales = nullptr;
};

/// Some channels of some rows.
struct ChosenRows {
  ConstRows all;
  /// Null for the first ones.
  const int32_t* numbers = nullptr;
  int64_t count = 0;
  int64_t width = 0;

  const float* operator[](int64_t i) const { return all[numbers == nullptr ? i : numbers[i]]; }
};

/// Enough queries to pay for reading a long sequence's keys and values from a far cache.
inline constexpr int64_t kMostScoreRows = 4 * kTileRows;

/// The loops over tokens for one instruction set.
struct RowKernels {
  /// How int8 weights are packed. It has none of the loops.
  VectorKernels blocking;
  /// Output channels in a panel of floats.
  int64_t float_panel;

  /// Rounds a row at its own extremes.
  void (*quantize)(const float* x, int64_t width, ChannelMap map, CodeRow& row);
  void (*multiply_codes)(CodeRows input, const IntegerPanel& panel, const PanelOutput& output);
  /// The panel is (depth, float_panel).
  void (*multiply_floats)(ConstRows input, const float* panel, int64_t depth,
                          const PanelOutput& output);

  // For attention. Words are int16, two to the place of a float.

  /// Writes whole panels of sums, each row of them times its factor.
  void (*multiply_plainly)(ConstRows input, int64_t rows, const float* panel, int64_t depth,
                           const float* factors, Rows output);
  /// The same for words, of which `depth` counts pairs.
  decltype(multiply_plainly) multiply_words;
  /// No row's Euclidean length is greater. It is not finite if an entry is not.
  float (*bound_lengths)(const ChosenRows& rows);
  /// Rounds x * factor, and fills up a panel's worth of words with zeros. It may work in place.
  void (*round_to_words)(const float* x, int64_t width, float factor, float* words);
  /// Panels of (channels, float_panel). The last key fills up the last one.
  void (*pack_keys)(const ChosenRows& keys, float* panels);
  /// Panels of (values, float_panel), filled up with zeros.
  void (*pack_values)(const ChosenRows& values, float* panels);
  /// The same with two values to a lane, rounded after they are multiplied by the factor.
  void (*pack_values_as_words)(const ChosenRows& values, float factor, float* panels);
  /// Replaces each row by exp(x - max x), and gives 1 over its sum. A row of -inf becomes zeros.
  /// Rows have room for whole panels.
  void (*exponentiate)(Rows scores, int64_t rows, int64_t count, float* factors);

  // The output of these may be an input.

  /// `beta` is null for an RMS norm, which keeps the mean.
  void (*normalize)(const float* x, int64_t width, const float* gamma, const float* beta, float eps,
                    float* y);
  void (*activate)(const float* x, int64_t width, RowActivation activation, float* y);
  void (*map_channels)(const float* x, int64_t width, ChannelMap map, float* y);
  void (*combine)(const float* a, const float* b, int64_t width, RowArithmetic arithmetic,
                  float* y);
  void (*decode)(const int8_t* codes, int64_t width, float scale, float* y);
};

const RowKernels& BestRowKernels();

}  // namespace octavo::kernels
