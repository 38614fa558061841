#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "core/check.h"
#include "data/image/image.h"
#include "octavo/tensor.h"

namespace octavo {
namespace {

/// A file's contents as libtiff reads them, and its first complaint.
struct TiffStream {
  std::string_view bytes;
  uint64_t position = 0;
  std::array<char, 200> error = {};

  static TiffStream& Of(thandle_t handle) { return *static_cast<TiffStream*>(handle); }

  static tmsize_t Read(thandle_t handle, void* to, tmsize_t count) {
    TiffStream& stream = Of(handle);
    if (stream.position > stream.bytes.size()) return 0;
    const size_t read = stream.bytes.copy(static_cast<char*>(to), count, stream.position);
    stream.position += read;
    return static_cast<tmsize_t>(read);
  }
  static toff_t Seek(thandle_t handle, toff_t offset, int from) {
    TiffStream& stream = Of(handle);
    const uint64_t origin = from == SEEK_END   ? stream.bytes.size()
                            : from == SEEK_CUR ? stream.position
                                               : 0;
    return stream.position = origin + offset;
  }
  static int Complain(TIFF* /*file*/, void* handle, const char* /*module*/, const char* format,
                      va_list arguments) {
    auto& error = Of(handle).error;
    if (error[0] == '\0') std::vsnprintf(error.data(), error.size(), format, arguments);
    return 1;
  }
};

std::unique_ptr<TIFF, decltype(&TIFFClose)> OpenTiff(TiffStream& stream) {
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  OCTAVO_REQUIRE(options != nullptr, "out of memory");
  TIFFOpenOptionsSetErrorHandlerExtR(options, TiffStream::Complain, &stream);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options, [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  // A strip or tile may claim more than the image holds.
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, 8 * kMaxImagePixels);
  TIFF* file = TIFFClientOpenExt(
      "TIFF", "rm", &stream, TiffStream::Read,
      [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, TiffStream::Seek,
      [](thandle_t) { return 0; },
      [](thandle_t handle) -> toff_t { return TiffStream::Of(handle).bytes.size(); }, nullptr,
      nullptr, options);
  TIFFOpenOptionsFree(options);
  return {file, TIFFClose};
}

}  // namespace

Image DecodeTiff(std::string_view bytes, bool upright) {
  TiffStream stream{bytes};
  const auto file = OpenTiff(stream);
  OCTAVO_REQUIRE(file, "the TIFF image is damaged: ", stream.error.data());
  uint32_t width = 0;
  uint32_t height = 0;
  uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(file.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(file.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(file.get(), TIFFTAG_ORIENTATION, &orientation);
  Image image({height, width}, 3);
  uint16_t extras = 0;
  uint16_t* kinds = nullptr;
  if (TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds) == 1 && extras == 1) {
    // Alpha is dropped, so libtiff must not multiply the colours by it.
    const uint16_t kind = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(file.get(), TIFFTAG_EXTRASAMPLES, 1, &kind);
  }
  Tensor raster = Tensor::Uninitialized(DType::kUInt32, {height, width});
  OCTAVO_REQUIRE(TIFFReadRGBAImageOriented(file.get(), width, height,
                                           raster.values<uint32_t>().data(), orientation, 1) == 1,
                 "the TIFF image cannot be read: ", stream.error.data());
  uint8_t* to = image.row(0);
  for (const uint32_t pixel : raster.values<uint32_t>()) {
    *to++ = TIFFGetR(pixel);
    *to++ = TIFFGetG(pixel);
    *to++ = TIFFGetB(pixel);
  }
  // EXIF's structure is that of a TIFF file.
  return upright ? TurnUpright(std::move(image), bytes) : std::move(image);
}

}  // namespace octavo
