#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "data/image/image.h"

namespace octavo {
namespace {

// Pillow's precision and order of passes. Most models were trained on its pixels.
constexpr int kFractionBits = 22;
constexpr int32_t kHalf = 1 << (kFractionBits - 1);

uint8_t ToPixel(int32_t sum) { return std::clamp(sum >> kFractionBits, 0, 255); }

double FilterHeight(Interpolation interpolation, double x) {
  if (interpolation == Interpolation::kBilinear) return std::max(1 - x, 0.0);
  constexpr double kA = -0.5;
  if (x < 1) return ((kA + 2) * x - (kA + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * kA : 0;
}

/// The source pixels, from `first` on, that make up one scaled pixel.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

/// For scaled pixels [begin, begin + count) of an axis that goes from `source` to `scaled` pixels.
std::vector<Taps> MakeTaps(int64_t source, int64_t scaled, int64_t begin, int64_t count,
                           Interpolation interpolation) {
  const double step = static_cast<double>(source) / static_cast<double>(scaled);
  // Widening the filter when shrinking is what removes aliasing.
  const double width = std::max(step, 1.0);
  const double radius = width * (interpolation == Interpolation::kBilinear ? 1 : 2);
  std::vector<Taps> all(count);
  std::vector<double> heights;
  for (int64_t i = 0; i < count; ++i) {
    const double centre = (static_cast<double>(begin + i) + 0.5) * step;
    all[i].first = std::max<int64_t>(std::llround(centre - radius), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + radius), source);
    heights.clear();
    for (int64_t at = all[i].first; at < end; ++at) {
      heights.push_back(
          FilterHeight(interpolation, std::abs(static_cast<double>(at) + 0.5 - centre) / width));
    }
    const double total = std::accumulate(heights.begin(), heights.end(), 0.0);
    for (const double height : heights) {
      all[i].weights.push_back(std::lround(height / total * (1 << kFractionBits)));
    }
  }
  return all;
}

template <int kChannels>
void ScaleRow(const uint8_t* source, const std::vector<Taps>& columns, uint8_t* destination) {
  for (const Taps& taps : columns) {
    std::array<int32_t, kChannels> sums;
    sums.fill(kHalf);
    const uint8_t* pixel = source + taps.first * kChannels;
    for (const int32_t weight : taps.weights) {
      for (int32_t& sum : sums) sum += weight * *pixel++;
    }
    for (const int32_t sum : sums) *destination++ = ToPixel(sum);
  }
}

Image Crop(const Image& image, Rect rect) {
  Image part(rect.size, image.channels());
  for (int64_t y = 0; y < rect.size.height; ++y) {
    std::copy_n(image.row(rect.top + y) + rect.left * image.channels(), part.row_bytes(),
                part.row(y));
  }
  return part;
}

}  // namespace

Image Resample(const Image& image, Size scaled, Rect rect, Interpolation interpolation) {
  if (scaled == image.size()) return Crop(image, rect);
  Image result(rect.size, image.channels());
  const auto columns =
      MakeTaps(image.size().width, scaled.width, rect.left, rect.size.width, interpolation);
  const auto rows =
      MakeTaps(image.size().height, scaled.height, rect.top, rect.size.height, interpolation);

  const int64_t top = rows.front().first;
  const int64_t bottom = rows.back().first + std::ssize(rows.back().weights);
  Image narrow({bottom - top, rect.size.width}, image.channels());
  const auto scale_row = image.channels() == 1 ? ScaleRow<1> : ScaleRow<3>;
  for (int64_t y = top; y < bottom; ++y) scale_row(image.row(y), columns, narrow.row(y - top));

  std::vector<int32_t> sums(result.row_bytes());
  for (int64_t y = 0; y < rect.size.height; ++y) {
    std::ranges::fill(sums, kHalf);
    const uint8_t* value = narrow.row(rows[y].first - top);
    for (const int32_t weight : rows[y].weights) {
      for (int32_t& sum : sums) sum += weight * *value++;
    }
    std::ranges::transform(sums, result.row(y), ToPixel);
  }
  return result;
}

}  // namespace octavo
