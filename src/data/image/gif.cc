#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/check.h"
#include "data/image/image.h"

namespace octavo {
namespace {

int ReadGifBytes(GifFileType* file, GifByteType* to, int count) {
  auto& rest = *static_cast<std::string_view*>(file->UserData);
  const size_t read = rest.copy(reinterpret_cast<char*>(to), count);
  rest.remove_prefix(read);
  return static_cast<int>(read);
}

void CheckGif(bool succeeded, int error) {
  const char* cause = GifErrorString(error);
  OCTAVO_REQUIRE(succeeded,
                 "the GIF image is damaged: ", cause != nullptr ? cause : "it has no picture");
}

void SkipToFirstFrame(GifFileType* file) {
  const auto check = [file](int status) { CheckGif(status == GIF_OK, file->Error); };
  GifRecordType type = UNDEFINED_RECORD_TYPE;
  for (check(DGifGetRecordType(file, &type)); type != IMAGE_DESC_RECORD_TYPE;
       check(DGifGetRecordType(file, &type))) {
    CheckGif(type == EXTENSION_RECORD_TYPE, 0);
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(file, &code, &block));
    while (block != nullptr) check(DGifGetExtensionNext(file, &block));
  }
  check(DGifGetImageDesc(file));
}

/// In the order in which the file holds them.
std::vector<int> GifRows(const GifImageDesc& frame) {
  std::vector<int> rows;
  using Passes = std::vector<std::pair<int, int>>;
  for (const auto& [first, step] :
       frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int row = first; row < frame.Height; row += step) rows.push_back(frame.Top + row);
  }
  return rows;
}

}  // namespace

Image DecodeGif(std::string_view bytes) {
  int error = 0;
  const auto close = [](GifFileType* opened) { DGifCloseFile(opened, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> file(DGifOpen(&bytes, ReadGifBytes, &error));
  CheckGif(file != nullptr, error);
  SkipToFirstFrame(file.get());
  const GifImageDesc& frame = file->Image;
  const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : file->SColorMap;
  CheckGif(palette != nullptr, D_GIF_ERR_NO_COLOR_MAP);
  CheckImageSize({frame.Height, frame.Width});
  Image image({std::max(file->SHeight, frame.Top + frame.Height),
               std::max(file->SWidth, frame.Left + frame.Width)},
              3);
  const auto paint = [&](const std::vector<GifPixelType>& indices, int64_t row) {
    uint8_t* to = image.row(row);
    for (const GifPixelType index : indices) {
      const GifColorType colour =
          index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
      to = std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue}, to).out;
    }
  };
  // What the frame leaves of the screen has the palette's first colour.
  const std::vector<GifPixelType> blank(image.size().width);
  std::vector<GifPixelType> line = blank;
  for (const int row : GifRows(frame)) {
    const int status = DGifGetLine(file.get(), &line[frame.Left], frame.Width);
    CheckGif(status == GIF_OK, file->Error);
    paint(line, row);
  }
  for (int64_t row = 0; row < image.size().height; ++row) {
    if (row < frame.Top || row >= frame.Top + frame.Height) paint(blank, row);
  }
  return image;
}

}  // namespace octavo
