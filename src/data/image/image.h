#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "octavo/image_set.h"

namespace octavo {

// A few kilobytes can describe an image that fills any memory.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;
inline constexpr int64_t kMaxImageSide = 65'535;

struct Size {
  int64_t height = 0;
  int64_t width = 0;
  bool operator==(const Size&) const = default;
};

/// Throws for a size that is empty or past the limits.
void CheckImageSize(Size size);

/// 8-bit pixels with their channels together: grey, or red, green and blue.
class Image {
 public:
  /// Leaves the memory untouched, so that a header that lies costs nothing.
  Image(Size size, int channels);

  Size size() const { return size_; }
  int channels() const { return channels_; }
  int64_t row_bytes() const { return size_.width * channels_; }
  uint8_t* row(int64_t y) { return pixels_.get() + y * row_bytes(); }
  const uint8_t* row(int64_t y) const { return pixels_.get() + y * row_bytes(); }

 private:
  Size size_;
  int channels_;
  std::unique_ptr<uint8_t[]> pixels_;
};

/// Whether they start as an image that can be decoded does.
bool IsImageFile(std::string_view bytes);
/// True also for formats that cannot be decoded, so that such photos are not silently left out.
bool HasImageExtension(std::string_view path);

/// Goes by the content. `upright` applies the EXIF orientation.
Image Decode(std::string_view bytes, bool upright);
Image DecodeJpeg(std::string_view bytes, bool upright);
Image DecodePng(std::string_view bytes, bool upright);
/// Of an animation or of several pages, these give the first.
Image DecodeWebP(std::string_view bytes, bool upright);
Image DecodeTiff(std::string_view bytes, bool upright);
Image DecodeGif(std::string_view bytes);
Image DecodeBmp(std::string_view bytes);
/// One channel that holds a mask's grey levels or palette indices as they are stored.
Image DecodeClassPng(std::string_view bytes);
/// The contents of a PNG file.
std::string EncodePng(const Image& image);

/// Undoes the orientation in `exif`, a TIFF structure. A damaged one leaves the image as it is.
Image TurnUpright(Image image, std::string_view exif);
/// With the weights of ITU-R BT.601.
Image ToGrey(Image image);

/// A part of an image.
struct Rect {
  int64_t top = 0;
  int64_t left = 0;
  Size size;
};

/// Scales `image` to `scaled` with an antialiased filter, computing only `rect`.
Image Resample(const Image& image, Size scaled, Rect rect, Interpolation interpolation);

}  // namespace octavo
