#pragma once

#include <optional>
#include <span>

#include "data/image/image.h"
#include "evaluation/tasks/boxes.h"
#include "octavo/tensor.h"

namespace octavo {

/// Some columns of a float32 output that has a row for each box.
struct BoxColumns {
  size_t output = 0;
  /// Of the whole output.
  int64_t width = 1;
  /// The rows lie along its last axis.
  bool is_transposed = false;
  int64_t first = 0;
  int64_t count = 1;

  int64_t RowsIn(std::span<const Tensor> outputs) const { return outputs[output].size() / width; }
  float At(std::span<const Tensor> outputs, int64_t row, int64_t column = 0) const;
  BoxColumns Part(int64_t from, int64_t columns = 1) const {
    return {output, width, is_transposed, from, columns};
  }
};

/// Where a detector's outputs hold what.
struct BoxLayout {
  enum class Coordinates : uint8_t {
    kCorners,
    kCentreAndSize,
    /// YOLOX's: the offset from a cell, and the logarithm of the size, at strides 8, 16 and 32.
    kOnGrid,
  };
  enum class Scores : uint8_t { kProbabilities, kBeforeSigmoid, kBeforeSoftmax };

  BoxColumns boxes;
  /// One column, or one for each class.
  BoxColumns scores;
  std::optional<BoxColumns> labels;
  std::optional<BoxColumns> objectness;
  /// The class that stands for no object.
  std::optional<int64_t> background;
  Coordinates coordinates = Coordinates::kCorners;
  Scores form = Scores::kProbabilities;
  /// The image runs from 0 to 1.
  bool is_normalized = false;
  bool needs_suppression = false;
};

/// From the shapes and numbers of one image's outputs. nullopt if they are no detector's.
std::optional<BoxLayout> FindBoxLayout(std::span<const Tensor> outputs, Size image);

/// In the image's pixels.
Detections DecodeBoxes(const BoxLayout& layout, std::span<const Tensor> outputs, Size image);

}  // namespace octavo
