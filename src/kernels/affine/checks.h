#pragma once

#include <span>
#include <string>

#include "kernels/affine/runs.h"
#include "octavo/affine/quantize.h"

namespace octavo::affine {

/// Such as "[0, 255]".
std::string DescribeLimits(Limits limits);
/// Throws unless the type is uint8 or int8.
Limits LimitsOf(DType dtype);
void CheckLimits(Limits limits);
/// Throws unless every code within the limits fits the type.
void CheckLimitsFit(Limits limits, DType dtype);
/// Throws unless fake quantization takes this type.
void CheckRealType(DType dtype);

/// Each scale and its inverse must be positive and finite.
void CheckScales(std::span<const float> scales);
/// Zero points that were integers must lie within the limits. Others need only be finite.
void CheckZeroPoints(std::span<const float> zero_points, bool were_integers, Limits limits);

/// QParams that are known to suit a tensor, as float32 with one entry a channel.
struct CheckedParams {
  CheckedParams(const QParams& params, const Shape& shape, Limits limits);

  AxisSplit split;
  Tensor scale;
  Tensor zero_point;
  /// Whether the zero point is added before rounding.
  bool fractional = false;
};

/// A float zero point is added before rounding, unless it is a whole number for a whole tensor.
bool IsFractional(DType zero_point_type, std::span<const float> zero_points, bool per_channel);

}  // namespace octavo::affine
