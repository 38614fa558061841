#include "data/image/image.h"

#include <algorithm>
#include <array>
#include <new>

#include "core/check.h"
#include "core/file.h"

namespace octavo {
namespace {

using namespace std::string_view_literals;

bool HasMagic(std::string_view bytes, std::string_view magic, size_t offset = 0) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(magic);
}

/// Null for anything but an image that can be decoded.
Image (*DecoderOf(std::string_view bytes))(std::string_view, bool) {
  if (HasMagic(bytes, "\xFF\xD8\xFF")) return DecodeJpeg;
  if (HasMagic(bytes, "\x89PNG")) return DecodePng;
  if (HasMagic(bytes, "RIFF") && HasMagic(bytes, "WEBP", 8)) return DecodeWebP;
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (HasMagic(bytes, magic)) return DecodeTiff;
  }
  if (HasMagic(bytes, "GIF87a") || HasMagic(bytes, "GIF89a")) {
    return [](std::string_view file, bool /*upright*/) { return DecodeGif(file); };
  }
  // Two letters may start any text, so the high bytes of the header's size count too.
  if (HasMagic(bytes, "BM") && HasMagic(bytes, "\0\0\0"sv, 15)) {
    return [](std::string_view file, bool /*upright*/) { return DecodeBmp(file); };
  }
  return nullptr;
}

constexpr std::array<std::string_view, 13> kExtensions = {
    ".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp", ".gif",
    ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif"};

}  // namespace

void CheckImageSize(Size size) {
  OCTAVO_REQUIRE(size.height > 0 && size.width > 0, "an image cannot have ", size.width, " x ",
                 size.height, " pixels");
  OCTAVO_REQUIRE(std::max(size.height, size.width) <= kMaxImageSide &&
                     size.height * size.width <= kMaxImagePixels,
                 "an image of ", size.width, " x ", size.height, " pixels is past the limit of ",
                 kMaxImageSide, " a side and ", kMaxImagePixels, " in all");
}

Image::Image(Size size, int channels) : size_(size), channels_(channels) {
  CheckImageSize(size);
  pixels_.reset(new (std::nothrow) uint8_t[size.height * row_bytes()]);
  OCTAVO_REQUIRE(pixels_ != nullptr, "out of memory for an image of ", size.width, " x ",
                 size.height, " pixels");
}

bool IsImageFile(std::string_view bytes) { return DecoderOf(bytes) != nullptr; }

bool HasImageExtension(std::string_view path) {
  return std::ranges::find(kExtensions, Extension(path)) != kExtensions.end();
}

Image Decode(std::string_view bytes, bool upright) {
  if (const auto decode = DecoderOf(bytes)) return decode(bytes, upright);
  RefuseFailedDownload(bytes, "an image");
  OCTAVO_REQUIRE(!HasMagic(bytes, "ftyp", 4),
                 "this is a HEIC or AVIF image; convert it to JPEG or PNG");
  Fail("this is not a JPEG, PNG, WebP, BMP, TIFF or GIF image");
}

Image ToGrey(Image image) {
  if (image.channels() == 1) return image;
  Image grey(image.size(), 1);
  const uint8_t* rgb = image.row(0);
  uint8_t* luma = grey.row(0);
  for (int64_t i = 0; i < image.size().height * image.size().width; ++i, rgb += 3) {
    luma[i] = (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + (1 << 15)) >> 16;
  }
  return grey;
}

}  // namespace octavo
