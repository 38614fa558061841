#include "report/pictures.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/wording.h"

namespace octavo {
namespace {

constexpr size_t kMostPictures = 3;
constexpr double kLongestPictureSide = 320;

using Colour = std::array<uint8_t, 3>;

/// Okabe and Ito's, which people with colour blindness tell apart.
const Colour& ColourOf(int64_t label) {
  static constexpr std::array<Colour, 7> kColours = {{{230, 159, 0},
                                                      {86, 180, 233},
                                                      {0, 158, 115},
                                                      {240, 228, 66},
                                                      {0, 114, 178},
                                                      {213, 94, 0},
                                                      {204, 121, 167}}};
  return kColours[label % kColours.size()];
}

class Canvas {
 public:
  /// Stretches each channel over all levels, which undoes any mean and std.
  Canvas(const InputImage& input, bool blue_first)
      : zoom_(kLongestPictureSide /
              static_cast<double>(std::max(input.size.height, input.size.width))),
        image_({std::max<int64_t>(Zoomed(input.size.height), 1),
                std::max<int64_t>(Zoomed(input.size.width), 1)},
               3) {
    const Tensor real = input.pixels.As(DType::kFloat32);
    const auto [height, width] = image_.size();
    std::vector<float> levels(height * width);
    for (int64_t colour = 0; colour < 3; ++colour) {
      const int64_t channel = (blue_first ? 2 - colour : colour) % input.channels;
      for (int64_t i = 0; i < height * width; ++i) {
        const int64_t pixel = i / width * input.size.height / height * input.size.width +
                              i % width * input.size.width / width;
        const float level =
            real.values<float>()[input.channels_last
                                     ? pixel * input.channels + channel
                                     : channel * input.size.height * input.size.width + pixel];
        levels[i] = std::clamp(level, -1e30F, 1e30F);
      }
      const auto [low, high] = std::ranges::minmax(levels);
      for (int64_t i = 0; i < height * width; ++i) {
        image_.row(0)[3 * i + colour] =
            static_cast<uint8_t>(high > low ? (levels[i] - low) / (high - low) * 255 : 128);
      }
    }
  }

  void Tint(const ClassMask& mask) {
    const auto [height, width] = image_.size();
    const auto centre = [](int64_t i, int64_t length) {
      return (static_cast<double>(i) + 0.5) / static_cast<double>(length);
    };
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const uint8_t label = mask.At(centre(y, height), centre(x, width));
        for (int c = 0; label != 0 && c < 3; ++c) {
          uint8_t& level = image_.row(y)[3 * x + c];
          level = static_cast<uint8_t>((level + 2 * ColourOf(label - 1)[c]) / 3);
        }
      }
    }
  }

  void Outline(const Detection& box) {
    constexpr int64_t kLine = 2;
    const auto within = [&](float x, int64_t length) {
      return static_cast<int64_t>(std::clamp(x * zoom_, 0.0, static_cast<double>(length - 1)));
    };
    const auto [height, width] = image_.size();
    const int64_t top = within(box.top, height);
    const int64_t bottom = within(box.bottom, height);
    const int64_t left = within(box.left, width);
    const int64_t right = within(box.right, width);
    for (int64_t y = top; y <= bottom; ++y) {
      for (int64_t x = left; x <= right; ++x) {
        if (std::min({y - top, bottom - y, x - left, right - x}) >= kLine) continue;
        std::ranges::copy(ColourOf(box.label), image_.row(y) + 3 * x);
      }
    }
  }

  std::string Base64Png() const { return absl::Base64Escape(EncodePng(image_)); }

 private:
  int64_t Zoomed(int64_t length) const { return std::lround(static_cast<double>(length) * zoom_); }

  double zoom_;
  Image image_;
};

std::string DrawResult(const InputImage& input, const TaskResult& result, bool blue_first) {
  Canvas canvas(input, blue_first);
  if (result.mask) canvas.Tint(*result.mask);
  for (const Detection& box : ConfidentOnes(result.boxes.value_or(Detections())))
    canvas.Outline(box);
  return canvas.Base64Png();
}

}  // namespace

void WorstSamples::Add(const Sample& sample, const TaskResult& actual, const TaskResult& expected) {
  TaskMeter meter;
  meter.Add(actual, expected);
  Entry entry{.sample = &sample, .actual = actual, .expected = expected};
  meter.AddTo(entry.fidelity);
  const Fidelity& own = entry.fidelity;
  const BoxCounts boxes = own.boxes.value_or(BoxCounts());
  if (boxes.kept + boxes.lost + boxes.invented == 0 && !own.mask_iou) return;
  entry.harm =
      static_cast<double>(boxes.lost + boxes.invented) - own.map.value_or(own.mask_iou.value_or(0));
  worst_.insert(std::ranges::upper_bound(worst_, entry.harm, std::greater(), &Entry::harm), entry);
  worst_.resize(std::min(worst_.size(), kMostPictures));
}

std::vector<SamplePicture> WorstSamples::Draw(bool blue_first) const {
  std::vector<SamplePicture> pictures;
  for (const Entry& entry : worst_) {
    if (const std::optional<InputImage> input = ImageOf(*entry.sample)) {
      pictures.push_back({TaskText(entry.fidelity), DrawResult(*input, entry.expected, blue_first),
                          DrawResult(*input, entry.actual, blue_first)});
    }
  }
  return pictures;
}

}  // namespace octavo
