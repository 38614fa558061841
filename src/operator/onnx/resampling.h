#pragma once

#include <cstdint>
#include <vector>

#include "octavo/tensor.h"

namespace octavo {

class Fields;

/// ONNX's attributes, under their own names.
struct ResizeParams {
  enum class Mode : uint8_t { kNearest, kLinear, kCubic };
  enum class Coordinates : uint8_t {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixelForNearest,
    kTfCropAndResize,
  };
  enum class Rounding : uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil };
  enum class Policy : uint8_t { kStretch, kNotLarger, kNotSmaller };

  Shape axes;
  Mode mode = Mode::kNearest;
  Coordinates coordinate_transformation_mode = Coordinates::kHalfPixel;
  Rounding nearest_mode = Rounding::kPreferFloor;
  Policy keep_aspect_ratio_policy = Policy::kStretch;
  float cubic_coeff_a = -0.75F;
  bool exclude_outside = false;
  bool antialias = false;
  std::vector<float> roi;
  bool use_region = false;
  float extrapolation_value = 0;

  bool crops() const { return coordinate_transformation_mode == Coordinates::kTfCropAndResize; }

  void Declare(Fields& fields);
  void Check() const;
};

/// What happens to one axis.
struct ResizedAxis {
  int axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  double scale = 1;
  /// scale * input, which `output` rounds.
  double exact_output = 0;
  /// As shares of the input.
  double crop_begin = 0;
  double crop_end = 1;
};

/// Each output along an axis as a weighted sum of `count` inputs.
struct Taps {
  int64_t count = 1;
  /// By output, then tap.
  std::vector<int64_t> indices;
  std::vector<float> weights;
  /// By output: whether it lies outside the input, and so is the extrapolation value.
  std::vector<bool> outside;
};

Taps ResamplingTaps(const ResizeParams& params, const ResizedAxis& axis);

}  // namespace octavo
