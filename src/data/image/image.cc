#include "data/image/image.h"

#include <algorithm>
#include <array>
#include <new>

#include "core/check.h"
#include "core/file.h"

namespace octavo {
namespace {

constexpr std::string_view kJpegMagic = "\xFF\xD8\xFF";
constexpr std::string_view kPngMagic = "\x89PNG";

struct OtherFormat {
  size_t offset;
  std::string_view magic;
  std::string_view name;
};

constexpr std::array<OtherFormat, 6> kOtherFormats{{
    {0, "GIF8", "GIF"},
    {0, "BM", "BMP"},
    {0, "II*", "TIFF"},
    {0, {"MM\0*", 4}, "TIFF"},
    {8, "WEBP", "WebP"},
    {4, "ftyp", "HEIC or AVIF"},
}};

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

bool IsJpegOrPng(std::string_view bytes) {
  return bytes.starts_with(kJpegMagic) || bytes.starts_with(kPngMagic);
}

bool HasImageExtension(std::string_view path) {
  return std::ranges::find(kExtensions, Extension(path)) != kExtensions.end();
}

Image Decode(std::string_view bytes, bool upright) {
  if (bytes.starts_with(kJpegMagic)) return DecodeJpeg(bytes, upright);
  if (bytes.starts_with(kPngMagic)) return DecodePng(bytes, upright);
  RefuseFailedDownload(bytes, "an image");
  for (const auto& [offset, magic, name] : kOtherFormats) {
    OCTAVO_REQUIRE(bytes.size() < offset || !bytes.substr(offset).starts_with(magic), "this is a ",
                   name, " image; convert it to JPEG or PNG");
  }
  Fail("this is not a JPEG or PNG image");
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
