#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>

#include "core/check.h"
#include "data/image/image.h"

namespace octavo {

Image DecodeWebP(std::string_view bytes, bool upright) {
  const WebPData data = {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&data),
                                                                      WebPDemuxDelete);
  WebPIterator frame;
  OCTAVO_REQUIRE(file && WebPDemuxGetFrame(file.get(), 1, &frame),
                 "the WebP image is damaged or cut short");
  Image image({WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT),
               WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH)},
              3);
  const int64_t size = image.size().height * image.row_bytes();
  // An animation's first frame may cover only part of the canvas, which the demuxer has checked.
  if (Size{frame.height, frame.width} != image.size()) std::fill_n(image.row(0), size, 0);
  const int64_t start = frame.y_offset * image.row_bytes() + frame.x_offset * 3;
  OCTAVO_REQUIRE(WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, image.row(0) + start,
                                   size - start, static_cast<int>(image.row_bytes())),
                 "the WebP image is damaged");
  WebPChunkIterator chunk;
  if (!upright || !WebPDemuxGetChunk(file.get(), "EXIF", 1, &chunk)) return image;
  std::string_view exif(reinterpret_cast<const char*>(chunk.chunk.bytes), chunk.chunk.size);
  constexpr std::string_view kJpegPrefix("Exif\0\0", 6);
  if (exif.starts_with(kJpegPrefix)) exif.remove_prefix(kJpegPrefix.size());
  return TurnUpright(std::move(image), exif);
}

}  // namespace octavo
