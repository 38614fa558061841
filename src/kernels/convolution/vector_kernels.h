#pragma once

#include <cstdint>

#include "kernels/convolution/geometry.h"
#include "kernels/convolution/output_stage.h"

namespace octavo::kernels {

// The inner loops, compiled once for each instruction set. A vector holds an int32 sum for each of
// `lanes` output channels. A step adds to every lane the products of four bytes, or of two int16.

/// Asks for weights before they are needed, at the pace of the work: `stride` bytes on each time.
struct Lookahead {
  uintptr_t address = 0;
  int64_t stride = 0;
};

/// The weights of one block of output channels.
struct DirectJob {
  int vectors;
  /// For each step, where in a window its four bytes are, and `vectors` vectors of weights.
  const int32_t* offsets;
  const int8_t* weights;
  int64_t steps;
  /// So many of the first steps may be added three by three in 16 bits, and so many more two by
  /// two.
  int64_t tripled_steps;
  int64_t coupled_steps;
  Lookahead lookahead;
};

/// Winograd's F(4x4, 3x3) turns 6x6 inputs into 4x4 outputs with one product at each of 36 points.
inline constexpr int kWinogradOutputs = 4;
inline constexpr int kWinogradInputs = 6;
inline constexpr int kWinogradPoints = kWinogradInputs * kWinogradInputs;
inline constexpr int kWinogradVectors = 2;

/// Transformed inputs: int16, by tile, point and channel.
struct WinogradTiles {
  int16_t* data;
  int64_t count;
  int64_t tile_stride;
  /// The channels, rounded up to whole vectors.
  int64_t point_stride;
};

struct WinogradPlace {
  int64_t first_pixel;
  /// How much of the tile lies inside the output.
  int rows;
  int columns;
};

/// One block of output channels, for some tiles.
struct WinogradJob {
  WinogradTiles tiles;
  const WinogradPlace* places;
  /// Pixels from one row of a tile to the next, and from one column to the next.
  int64_t row_step;
  int64_t column_step;
  int64_t channel;
  /// By point, step and vector. If it is null there are taps, by step, vector and tap.
  const int16_t* weights;
  const int8_t* taps;
  int64_t steps;
  /// Room for a sum for each tile, point and channel of the block.
  int32_t* sums;
};

inline constexpr int kDepthwiseTile = 8;
inline constexpr int kDepthwiseVectors = 4;

/// One block of channels, for a rectangle of outputs. Each input row is first rewritten as units:
/// unit j holds, in a channel's lane, its values from column 2j on, as many as a step multiplies.
struct DepthwiseJob {
  const Geometry* geometry;
  /// The whole batch.
  const uint8_t* source;
  int64_t image;
  /// One phase of each axis. The rows and columns are theirs.
  WindowAxis y;
  WindowAxis x;
  int64_t y_phase;
  int64_t x_phase;
  Interval rows;
  Interval columns;
  int64_t channel;
  int vectors;
  /// The steps for one row of the kernel.
  int row_steps;
  /// By vector, kernel row and step; at stride 1, for even outputs and then for odd ones.
  const int32_t* weights;
  int64_t units;
  /// Room for as many rows of units as the kernel has, each `ring_units` long.
  int32_t* ring;
  int64_t ring_units;
};

struct VectorKernels {
  const char* target;
  int lanes;
  /// Without VNNI, four bytes are multiplied as two pairs that saturate at 16 bits.
  bool vnni;
  int direct_tile_pixels;
  int direct_vectors;

  /// Stores the sums for the windows that start at these bytes, by pixel and vector.
  void (*direct)(DirectJob& job, const uint8_t* const* windows, int64_t pixels, int32_t* sums);
  /// Transforms a row of tiles from six padded rows.
  void (*winograd_input)(const uint8_t* rows, int64_t pitch, int64_t channels,
                         const WinogradTiles& tiles);
  void (*winograd)(const WinogradJob& job, const Output& output);
  void (*depthwise)(const DepthwiseJob& job, const Output& output);
};

/// Those of Highway's current target, or null if it is older than SSE4.
const VectorKernels* BestVectorKernels();

}  // namespace octavo::kernels
