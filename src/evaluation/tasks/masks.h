#pragma once

#include <array>
#include <optional>
#include <vector>

#include "data/image/image.h"
#include "octavo/tensor.h"

namespace octavo {

/// A class for each pixel, row by row.
struct ClassMask {
  Size size;
  std::vector<uint8_t> classes;

  /// At a place that runs from 0 to 1 along each side.
  uint8_t At(double y, double x) const;
};

/// How a segmenter's output gives its classes.
struct MaskLayout {
  /// 1 if the output holds class numbers, or one class's score.
  int64_t channels = 1;
  bool channels_last = false;
  /// The score above which a pixel belongs to that one class.
  std::optional<float> threshold;

  /// As far as the output tells.
  int64_t classes() const { return threshold ? 2 : channels > 1 ? channels : 255; }
};

/// From the shape and numbers of one image's float32 output. nullopt if it is no segmenter's.
std::optional<MaskLayout> FindMaskLayout(const Tensor& output, Size image, int64_t image_channels);
ClassMask DecodeMask(const MaskLayout& layout, const Tensor& output);

/// The mean over classes of intersection over union, each over all pixels that it was shown.
class IouMeter {
 public:
  void Add(uint8_t found, uint8_t truth) {
    ++unions_[truth];
    ++(found == truth ? intersections_[truth] : unions_[found]);
    ++pixels_;
  }
  /// Leaves out the classes that take no more than this share of the pixels.
  std::optional<double> Result(double least_share = 0) const;

 private:
  std::array<int64_t, 256> intersections_{};
  std::array<int64_t, 256> unions_{};
  int64_t pixels_ = 0;
};

}  // namespace octavo
