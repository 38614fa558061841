#include <algorithm>

#include "data/image/image.h"

namespace octavo {
namespace {

constexpr uint32_t kOrientationTag = 0x0112;
constexpr uint32_t kLongType = 4;
constexpr size_t kEntryBytes = 12;

/// 0 if there is none.
uint32_t FindOrientation(std::string_view exif) {
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) return 0;
  const auto read = [&](size_t offset, size_t width) {
    uint32_t value = 0;
    if (offset + width > exif.size()) return value;
    for (size_t i = 0; i < width; ++i) {
      value = value << 8 | static_cast<uint8_t>(exif[offset + (big_endian ? i : width - 1 - i)]);
    }
    return value;
  };
  const size_t directory = read(4, 4);
  for (size_t i = 0, count = read(directory, 2); i < count; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (read(entry, 2) != kOrientationTag) continue;
    return read(entry + 8, read(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return 0;
}

}  // namespace

Image TurnUpright(Image image, std::string_view exif) {
  const uint32_t orientation = FindOrientation(exif);
  if (orientation < 2 || orientation > 8) return image;
  // The flips are of the stored image's axes.
  const bool transposed = orientation >= 5;
  const bool flip_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flip_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [height, width] = image.size();
  const int channels = image.channels();
  Image upright(transposed ? Size{width, height} : image.size(), channels);
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* row = image.row(flip_rows ? height - 1 - y : y);
    for (int64_t x = 0; x < width; ++x) {
      uint8_t* to = transposed ? upright.row(x) + y * channels : upright.row(y) + x * channels;
      std::copy_n(row + (flip_columns ? width - 1 - x : x) * channels, channels, to);
    }
  }
  return upright;
}

}  // namespace octavo
