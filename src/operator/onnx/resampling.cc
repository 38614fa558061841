#include "operator/onnx/resampling.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"
#include "core/shape.h"
#include "operator/parameters.h"

namespace octavo {
namespace {

using Coordinates = ResizeParams::Coordinates;
using Mode = ResizeParams::Mode;
using Rounding = ResizeParams::Rounding;

/// Where an output's centre lies among the inputs.
double SourceCoordinate(Coordinates coordinates, const ResizedAxis& axis, double index) {
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  // Dividing last keeps a coordinate that is whole, or a half, exact.
  const auto unscaled = [&](double place) { return place * input / axis.exact_output; };
  switch (coordinates) {
    case Coordinates::kHalfPixel:
      return unscaled(index + 0.5) - 0.5;
    case Coordinates::kHalfPixelSymmetric:
      return input / 2 * (1 - output / axis.exact_output) + unscaled(index + 0.5) - 0.5;
    case Coordinates::kPytorchHalfPixel:
      return axis.output > 1 ? unscaled(index + 0.5) - 0.5 : 0;
    case Coordinates::kAlignCorners:
      return axis.output > 1 ? index * (input - 1) / (output - 1) : 0;
    case Coordinates::kAsymmetric:
      return unscaled(index);
    case Coordinates::kTfHalfPixelForNearest:
      return unscaled(index + 0.5);
    case Coordinates::kTfCropAndResize:
      break;
  }
  const double span = (axis.crop_end - axis.crop_begin) * (input - 1);
  return axis.crop_begin * (input - 1) + (axis.output > 1 ? index * span / (output - 1) : span / 2);
}

double Nearest(Rounding rounding, double place) {
  switch (rounding) {
    case Rounding::kPreferFloor:
      return std::ceil(place - 0.5);
    case Rounding::kPreferCeil:
      return std::floor(place + 0.5);
    case Rounding::kFloor:
      return std::floor(place);
    case Rounding::kCeil:
      break;
  }
  return std::ceil(place);
}

double FilterWeight(const ResizeParams& params, double distance) {
  if (params.mode == Mode::kLinear) return std::max(1 - distance, 0.0);
  const double a = params.cubic_coeff_a;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// Antialiasing widens the filter by as much as the axis shrinks.
double Narrowing(const ResizeParams& params, const ResizedAxis& axis) {
  return params.antialias ? std::min(axis.scale, 1.0) : 1;
}

void AddFilterTaps(const ResizeParams& params, const ResizedAxis& axis, double place, Taps& taps) {
  const int64_t first = static_cast<int64_t>(std::ceil(place)) - taps.count / 2;
  std::vector<double> weights;
  double total = 0;
  for (int64_t index = first; index < first + taps.count; ++index) {
    const int64_t inside = std::clamp<int64_t>(index, 0, axis.input - 1);
    const double distance = std::abs(static_cast<double>(index) - place) * Narrowing(params, axis);
    weights.push_back(index != inside && params.exclude_outside ? 0
                                                                : FilterWeight(params, distance));
    total += weights.back();
    taps.indices.push_back(inside);
  }
  for (const double weight : weights) taps.weights.push_back(static_cast<float>(weight / total));
}

}  // namespace

void ResizeParams::Declare(Fields& fields) {
  fields.Required("axes", axes, "The axes that the target has entries for.");
  fields.Choice("mode", mode, {"nearest", "linear", "cubic"}, "How to interpolate.");
  fields.Choice("coordinate_transformation_mode", coordinate_transformation_mode,
                {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                 "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"},
                "Where an output lies among the inputs.");
  fields.Choice("nearest_mode", nearest_mode,
                {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                "Which input is the nearest.");
  fields.Choice("keep_aspect_ratio_policy", keep_aspect_ratio_policy,
                {"stretch", "not_larger", "not_smaller"},
                "Whether sizes are met exactly, or bound one scale for all the axes.");
  fields.Optional("cubic_coeff_a", cubic_coeff_a, "The cubic filter's slope at distance 1.");
  fields.Optional("exclude_outside", exclude_outside, "Gives no weight to taps past the edge.");
  fields.Optional("antialias", antialias, "Widens the filter along axes that shrink.");
  fields.Optional("roi", roi, "For tf_crop_and_resize: each axis's start, then each one's end.");
  fields.Optional("use_region", use_region, "Takes roi from the input `region`.");
  fields.Optional("extrapolation_value", extrapolation_value, "For outputs outside the input.");
}

void ResizeParams::Check() const {
  OCTAVO_REQUIRE(!crops() || use_region || roi.size() == 2 * axes.size(),
                 "roi needs two entries for each of the axes ", axes);
  OCTAVO_REQUIRE(std::ranges::all_of(roi, [](float end) { return std::isfinite(end); }),
                 "roi is not finite");
}

Taps ResamplingTaps(const ResizeParams& params, const ResizedAxis& axis) {
  Taps taps;
  if (params.mode != Mode::kNearest) {
    const double radius = (params.mode == Mode::kLinear ? 1 : 2) / Narrowing(params, axis);
    taps.count = 2 * static_cast<int64_t>(std::ceil(radius));
  }
  taps.indices.reserve(NumElements({axis.output, taps.count}));
  const auto last = static_cast<double>(axis.input - 1);
  for (int64_t index = 0; index < axis.output; ++index) {
    double place =
        SourceCoordinate(params.coordinate_transformation_mode, axis, static_cast<double>(index));
    taps.outside.push_back(params.crops() && (place < 0 || place > last));
    if (taps.outside.back()) place = 0;
    if (params.mode == Mode::kNearest) {
      // A float32 scale such as 0.7 misses a tie by less than float32 can tell.
      const double nearest =
          std::clamp(Nearest(params.nearest_mode, static_cast<float>(place)), 0.0, last);
      taps.indices.push_back(static_cast<int64_t>(nearest));
      taps.weights.push_back(1);
    } else {
      AddFilterTaps(params, axis, place, taps);
    }
  }
  return taps;
}

}  // namespace octavo
