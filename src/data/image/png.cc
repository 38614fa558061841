#include <png.h>

#include "core/check.h"
#include "data/image/image.h"

namespace octavo {
namespace {

/// Throws through libpng, as jpeg.cc explains.
[[noreturn]] void OnError(png_structp /*decoder*/, const char* message) {
  Fail("cannot decode the PNG: ", message);
}

void OnWarning(png_structp /*decoder*/, const char* /*message*/) {}

void OnRead(png_structp decoder, png_bytep destination, size_t count) {
  auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(decoder));
  OCTAVO_REQUIRE(count <= unread.size(), "the PNG is cut short");
  unread.remove_prefix(unread.copy(reinterpret_cast<char*>(destination), count));
}

class PngReader {
 public:
  PngReader()
      : decoder_(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, OnError, OnWarning)),
        info_(png_create_info_struct(decoder_)) {}
  ~PngReader() { png_destroy_read_struct(&decoder_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Image Read(std::string_view bytes, bool as_stored = false) {
    OCTAVO_REQUIRE(info_ != nullptr, "out of memory");
    png_set_read_fn(decoder_, &bytes, OnRead);
    // Image's own limits give the better message.
    png_set_user_limits(decoder_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Unused, and compressed, so they could be bombs of their own.
    png_set_keep_unknown_chunks(decoder_, PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<png_const_bytep>("zTXt\0iTXt\0iCCP"), 3);
    png_read_info(decoder_, info_);
    const int type = png_get_color_type(decoder_, info_);
    const bool colour =
        (type & PNG_COLOR_MASK_COLOR) != 0 && !(as_stored && type == PNG_COLOR_TYPE_PALETTE);
    OCTAVO_REQUIRE(!as_stored || png_get_bit_depth(decoder_, info_) <= 8,
                   "a mask must have at most 8 bits a pixel");
    Image image({png_get_image_height(decoder_, info_), png_get_image_width(decoder_, info_)},
                colour ? 3 : 1);

    (as_stored ? png_set_packing : png_set_expand)(decoder_);
    png_set_strip_16(decoder_);
    png_set_strip_alpha(decoder_);
    const int passes = png_set_interlace_handling(decoder_);
    png_read_update_info(decoder_, info_);
    OCTAVO_REQUIRE(static_cast<int64_t>(png_get_rowbytes(decoder_, info_)) == image.row_bytes(),
                   "the PNG's pixel format is not supported");
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < image.size().height; ++y) {
        png_read_row(decoder_, image.row(y), nullptr);
      }
    }
    png_read_end(decoder_, info_);
    return image;
  }

  std::string_view exif() const {
    png_uint_32 size = 0;
    png_bytep data = nullptr;
    png_get_eXIf_1(decoder_, info_, &size, &data);
    return {reinterpret_cast<const char*>(data), size};
  }

 private:
  png_structp decoder_;
  png_infop info_;
};

}  // namespace

Image DecodePng(std::string_view bytes, bool upright) {
  PngReader reader;
  Image image = reader.Read(bytes);
  return TurnUpright(std::move(image), upright ? reader.exif() : "");
}

Image DecodeClassPng(std::string_view bytes) {
  Image image = PngReader().Read(bytes, /*as_stored=*/true);
  const uint8_t* end = image.row(image.size().height);
  for (const uint8_t* pixel = image.row(0); image.channels() == 3 && pixel != end; pixel += 3) {
    OCTAVO_REQUIRE(
        pixel[0] == pixel[1] && pixel[0] == pixel[2],
        "the mask is in colour; save its class numbers as grey levels or with a palette");
  }
  return ToGrey(std::move(image));
}

std::string EncodePng(const Image& image) {
  png_image png{
      .version = PNG_IMAGE_VERSION,
      .width = static_cast<png_uint_32>(image.size().width),
      .height = static_cast<png_uint_32>(image.size().height),
      .format = image.channels() == 3 ? png_uint_32{PNG_FORMAT_RGB} : png_uint_32{PNG_FORMAT_GRAY}};
  png_alloc_size_t size = 2 * image.size().height * (image.row_bytes() + 1) + 1024;
  std::string bytes(size, '\0');
  OCTAVO_REQUIRE(
      png_image_write_to_memory(&png, bytes.data(), &size, 0, image.row(0), 0, nullptr) != 0,
      "cannot write a PNG: ", std::string(png.message));
  bytes.resize(size);
  return bytes;
}

}  // namespace octavo
