#include <array>
#include <cstdio>
#include <vector>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
//
#include <jerror.h>

#include "core/check.h"
#include "data/image/image.h"

namespace octavo {
namespace {

/// Each scan of a progressive file costs a pass over the image. Encoders write about ten.
constexpr int kMaxScans = 100;
constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

// The callbacks throw through libjpeg, which is built to be left by a jump. On x86-64 its C frames
// have unwind tables.
[[noreturn]] void OnError(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  decoder->err->format_message(decoder, message.data());
  Fail("cannot decode the JPEG: ", message.data());
}

/// libjpeg only warns of lost pixels, and paints them grey.
void OnMessage(j_common_ptr decoder, int /*level*/) {
  switch (decoder->err->msg_code) {
    case JWRN_JPEG_EOF:
      Fail("the JPEG is cut short");
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      OnError(decoder);
    default:
      return;
  }
}

void OnProgress(j_common_ptr decoder) {
  OCTAVO_REQUIRE(reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number <= kMaxScans,
                 "the JPEG is past the limit of ", kMaxScans, " scans");
}

class JpegReader {
 public:
  JpegReader() {
    decoder_.err = jpeg_std_error(&errors_);
    errors_.error_exit = OnError;
    errors_.emit_message = OnMessage;
    jpeg_create_decompress(&decoder_);
    decoder_.progress = &progress_;
  }
  ~JpegReader() { jpeg_destroy_decompress(&decoder_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  Image Read(std::string_view bytes) {
    jpeg_mem_src(&decoder_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    jpeg_save_markers(&decoder_, kExifMarker, UINT16_MAX);
    jpeg_read_header(&decoder_, TRUE);
    Image image({decoder_.image_height, decoder_.image_width},
                decoder_.num_components == 1 ? 1 : 3);
    jpeg_start_decompress(&decoder_);
    const bool cmyk = decoder_.out_color_space == JCS_CMYK;
    OCTAVO_REQUIRE(cmyk || decoder_.output_components == image.channels(), "the JPEG has ",
                   decoder_.output_components, " channels");
    std::vector<uint8_t> inks(cmyk ? 4 * image.size().width : 0);
    for (int64_t y = 0; y < image.size().height; ++y) {
      uint8_t* row = cmyk ? inks.data() : image.row(y);
      jpeg_read_scanlines(&decoder_, &row, 1);
      if (cmyk) InksToRgb(inks, image.row(y));
    }
    return image;
  }

  std::string_view exif() const {
    for (const auto* marker = decoder_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifPrefix)) return data.substr(kExifPrefix.size());
    }
    return {};
  }

 private:
  /// Files follow Adobe, for whom 255 is no ink.
  static void InksToRgb(const std::vector<uint8_t>& inks, uint8_t* rgb) {
    for (size_t at = 0; at < inks.size(); at += 4) {
      for (int ink = 0; ink < 3; ++ink) *rgb++ = (inks[at + ink] * inks[at + 3] + 127) / 255;
    }
  }

  jpeg_decompress_struct decoder_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = OnProgress};
};

}  // namespace

Image DecodeJpeg(std::string_view bytes, bool upright) {
  JpegReader reader;
  Image image = reader.Read(bytes);
  return TurnUpright(std::move(image), upright ? reader.exif() : "");
}

}  // namespace octavo
