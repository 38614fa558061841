#include <leptonica/allheaders.h>

#include <cstdlib>

#include "core/bytes.h"
#include "core/check.h"
#include "data/image/image.h"

namespace octavo {
namespace {

struct DestroyPix {
  void operator()(PIX* pix) const { pixDestroy(&pix); }
};

/// Leptonica has limits of its own, but they are wider, and it does not say what it refused.
void CheckBmpHeader(std::string_view bytes) {
  constexpr size_t kFileHeaderBytes = 14;
  constexpr uint32_t kLeastInfoBytes = 40;
  ByteReader header(bytes);
  header.Skip(kFileHeaderBytes);
  OCTAVO_REQUIRE(header.Read<uint32_t>() >= kLeastInfoBytes,
                 "a BMP image of OS/2 is not supported");
  const int64_t width = header.Read<int32_t>();
  CheckImageSize({std::abs(int64_t{header.Read<int32_t>()}), width});
}

}  // namespace

Image DecodeBmp(std::string_view bytes) {
  CheckBmpHeader(bytes);
  [[maybe_unused]] static const int silenced = setMsgSeverity(L_SEVERITY_NONE);
  const std::unique_ptr<PIX, DestroyPix> stored(
      pixReadMemBmp(reinterpret_cast<const l_uint8*>(bytes.data()), bytes.size()));
  const std::unique_ptr<PIX, DestroyPix> colour(stored ? pixConvertTo32(stored.get()) : nullptr);
  OCTAVO_REQUIRE(colour,
                 "the BMP image is damaged or cut short, or is compressed or has 16 bits a pixel, "
                 "which is not supported");
  Image image({pixGetHeight(colour.get()), pixGetWidth(colour.get())}, 3);
  const l_uint32* words = pixGetData(colour.get());
  uint8_t* to = image.row(0);
  for (int64_t i = 0; i < image.size().height * image.size().width; ++i) {
    for (const int shift : {L_RED_SHIFT, L_GREEN_SHIFT, L_BLUE_SHIFT}) *to++ = words[i] >> shift;
  }
  return image;
}

}  // namespace octavo
