#include "evaluation/tasks/masks.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"

namespace octavo {
namespace {

Size MaskSizeOf(const MaskLayout& layout, const Shape& shape) {
  const int end = Rank(shape) - (layout.channels_last ? 1 : 0);
  return end < 2 ? Size() : Size{shape[end - 2], shape[end - 1]};
}

/// Coarser maps are features, or a detector's heads.
bool IsMapOf(Size map, Size image) {
  constexpr int64_t kCoarsest = 4;
  const int64_t slack = std::max(image.height, image.width);
  return map.height * kCoarsest >= image.height && map.height <= image.height &&
         std::abs(map.height * image.width - map.width * image.height) <= slack;
}

/// Tells one class's score from a depth or a grey image.
std::optional<float> ThresholdOf(std::span<const float> scores) {
  const auto [low, high] = std::ranges::minmax(scores);
  const bool are_probabilities = low >= 0 && high <= 1;
  const auto is_sure = [&](float x) {
    return are_probabilities ? std::abs(x - 0.5F) > 0.4F : std::abs(x) > 2;
  };
  if (low > 0.1F || 4 * std::ranges::count_if(scores, is_sure) < 3 * std::ssize(scores))
    return std::nullopt;
  if (are_probabilities) return 0.5F;
  return low < -2 ? std::optional(0.0F) : std::nullopt;
}

}  // namespace

uint8_t ClassMask::At(double y, double x) const {
  const auto index = [](double share, int64_t length) {
    return std::clamp<int64_t>(static_cast<int64_t>(share * static_cast<double>(length)), 0,
                               length - 1);
  };
  return classes.empty() ? 0 : classes[index(y, size.height) * size.width + index(x, size.width)];
}

std::optional<MaskLayout> FindMaskLayout(const Tensor& output, Size image, int64_t image_channels) {
  MaskLayout layout;
  layout.channels_last = !IsMapOf(MaskSizeOf(layout, output.shape()), image);
  const Size size = MaskSizeOf(layout, output.shape());
  if (!IsMapOf(size, image) || output.size() == 0) return std::nullopt;
  layout.channels = output.size() / (size.height * size.width);
  const std::span values = output.values<float>();
  if (layout.channels == 1) {
    const auto is_class = [](float x) { return x >= 0 && x < 255 && x == std::round(x); };
    if (std::ranges::all_of(values, is_class) && std::ranges::max(values) > 1) return layout;
    layout.threshold = ThresholdOf(values);
    return layout.threshold ? std::optional(layout) : std::nullopt;
  }
  if (layout.channels > 255) return std::nullopt;
  float first_pixel = 0;
  for (int64_t c = 0; c < layout.channels; ++c) {
    first_pixel += values[c * (layout.channels_last ? 1 : size.height * size.width)];
  }
  // Without a softmax, scores take both signs, and as many channels as came in are a picture.
  const bool are_scores = std::ranges::min(values) >= 0 ? std::abs(first_pixel - 1) < 1e-3F
                                                        : layout.channels != image_channels;
  return are_scores ? std::optional(layout) : std::nullopt;
}

ClassMask DecodeMask(const MaskLayout& layout, const Tensor& output) {
  ClassMask mask{MaskSizeOf(layout, output.shape())};
  const int64_t pixels = mask.size.height * mask.size.width;
  if (pixels * layout.channels != output.size()) return {};
  const int64_t stride = layout.channels_last ? 1 : pixels;
  const std::span values = output.values<float>();
  mask.classes.resize(pixels);
  for (int64_t i = 0; i < pixels; ++i) {
    const float* scores = &values[layout.channels_last ? i * layout.channels : i];
    int64_t best = 0;
    for (int64_t c = 1; c < layout.channels; ++c) {
      if (scores[c * stride] > scores[best * stride]) best = c;
    }
    if (layout.threshold) {
      best = *scores > *layout.threshold ? 1 : 0;
    } else if (layout.channels == 1 && *scores >= 0 && *scores < 255) {
      best = std::lround(*scores);
    }
    mask.classes[i] = static_cast<uint8_t>(best);
  }
  return mask;
}

std::optional<double> IouMeter::Result(double least_share) const {
  double sum = 0;
  int count = 0;
  for (size_t c = 0; c < unions_.size(); ++c) {
    const auto both = static_cast<double>(unions_[c]);
    if (both <= least_share * static_cast<double>(pixels_)) continue;
    sum += static_cast<double>(intersections_[c]) / both;
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace octavo
