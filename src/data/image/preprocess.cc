#include "data/image/preprocess.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/check.h"
#include "core/file.h"
#include "data/image/image.h"

namespace octavo {
namespace {

/// Keeps the proportions. The other side is rounded down, as in MXNet and torchvision.
Size WithHeight(Size size, int64_t height) {
  return {height, std::max<int64_t>(size.width * height / size.height, 1)};
}

Size WithWidth(Size size, int64_t width) {
  return {std::max<int64_t>(size.height * width / size.width, 1), width};
}

Size WithShorterSide(Size size, int64_t length) {
  return size.height < size.width ? WithHeight(size, length) : WithWidth(size, length);
}

bool IsWider(Size a, Size b) { return a.width * b.height > b.width * a.height; }

Rect Centred(Size inner, Size outer) {
  return {(outer.height - inner.height) / 2, (outer.width - inner.width) / 2, inner};
}

Size SizeBeforeCrop(Size size, Size target, int shorter_side) {
  const Size scaled = WithShorterSide(size, shorter_side);
  if (shorter_side > 0 && scaled.height >= target.height && scaled.width >= target.width)
    return scaled;
  return IsWider(size, target) ? WithHeight(size, target.height) : WithWidth(size, target.width);
}

Image Letterbox(const Image& inner, Rect place, Size target, int fill) {
  Image boxed(target, inner.channels());
  std::fill_n(boxed.row(0), target.height * boxed.row_bytes(), fill);
  for (int64_t y = 0; y < inner.size().height; ++y) {
    std::copy_n(inner.row(y), inner.row_bytes(),
                boxed.row(place.top + y) + place.left * inner.channels());
  }
  return boxed;
}

Image Resize(Image image, const Preprocess& preprocess) {
  const ResizeMode mode = preprocess.resize_mode;
  if (mode == ResizeMode::kNone && preprocess.resize == 0) return image;
  const Size target{preprocess.shape[1], preprocess.shape[2]};
  const Rect place = PlaceInInput(image.size(), preprocess);
  if (mode == ResizeMode::kCrop)
    return Resample(image, place.size, {-place.top, -place.left, target}, preprocess.interpolation);
  Image scaled = Resample(image, place.size, {.size = place.size}, preprocess.interpolation);
  return mode == ResizeMode::kLetterbox ? Letterbox(scaled, place, target, preprocess.fill)
                                        : std::move(scaled);
}

Tensor Normalize(const Image& image, const Preprocess& preprocess) {
  const int64_t channels = preprocess.shape[0];
  const auto [height, width] = image.size();
  const int64_t pixels = height * width;
  Tensor tensor = Tensor::Uninitialized(DType::kFloat32, preprocess.channels_last
                                                             ? Shape{1, height, width, channels}
                                                             : Shape{1, channels, height, width});
  const int64_t pixel_stride = preprocess.channels_last ? channels : 1;
  const int64_t channel_stride = preprocess.channels_last ? 1 : pixels;
  for (int64_t colour = 0; colour < channels; ++colour) {
    const float mean = preprocess.mean[colour % preprocess.mean.size()];
    const float deviation = preprocess.std[colour % preprocess.std.size()];
    std::array<float, 256> table;
    for (int level = 0; level < 256; ++level) {
      table[level] = (static_cast<float>(level) - mean) / deviation;
    }
    const int64_t channel = preprocess.bgr ? channels - 1 - colour : colour;
    const uint8_t* from = image.row(0) + colour % image.channels();
    float* to = tensor.values<float>().data() + channel * channel_stride;
    for (int64_t i = 0; i < pixels; ++i) to[i * pixel_stride] = table[from[i * image.channels()]];
  }
  return tensor;
}

Tensor Prepared(Image image, const Preprocess& preprocess) {
  if (preprocess.shape[0] == 1) image = ToGrey(std::move(image));
  return Normalize(Resize(std::move(image), preprocess), preprocess);
}

void CheckPerChannel(const char* name, const std::vector<float>& values, int64_t channels) {
  // "0,0,0" is harmless for a grey image.
  const bool one_value =
      values.size() == 1 || (values.size() == 3 && std::ranges::count(values, values[0]) == 3);
  OCTAVO_REQUIRE(std::ssize(values) == channels || one_value, name, " has ", values.size(),
                 " values for ", channels, channels == 1 ? " channel" : " channels");
  for (const float value : values) OCTAVO_REQUIRE(std::isfinite(value), name, " cannot be ", value);
}

}  // namespace

Rect PlaceInInput(Size size, const Preprocess& preprocess) {
  const Size target{preprocess.shape[1], preprocess.shape[2]};
  switch (preprocess.resize_mode) {
    case ResizeMode::kCrop: {
      const Size scaled = SizeBeforeCrop(size, target, preprocess.resize);
      const Rect kept = Centred(target, scaled);
      return {-kept.top, -kept.left, scaled};
    }
    case ResizeMode::kStretch:
      return {.size = target};
    case ResizeMode::kLetterbox:
      return Centred(
          IsWider(size, target) ? WithWidth(size, target.width) : WithHeight(size, target.height),
          target);
    case ResizeMode::kNone:
      break;
  }
  return {.size = preprocess.resize == 0 ? size : WithShorterSide(size, preprocess.resize)};
}

void CheckPreprocess(const Preprocess& preprocess) {
  const Shape& shape = preprocess.shape;
  OCTAVO_REQUIRE(shape.size() == 3 && (shape[0] == 1 || shape[0] == 3),
                 "the image shape must be (channels, height, width) with 1 or 3 channels, not ",
                 shape);
  const ResizeMode mode = preprocess.resize_mode;
  if (mode != ResizeMode::kNone) CheckImageSize({shape[1], shape[2]});
  OCTAVO_REQUIRE(preprocess.resize >= 0 && preprocess.resize <= kMaxImageSide,
                 "resize must be from 0 to ", kMaxImageSide, ", not ", preprocess.resize);
  OCTAVO_REQUIRE(preprocess.resize == 0 || mode == ResizeMode::kCrop || mode == ResizeMode::kNone,
                 "resize has no meaning for the resize mode ", mode);
  OCTAVO_REQUIRE(preprocess.fill >= 0 && preprocess.fill <= UINT8_MAX,
                 "fill must be from 0 to 255, not ", preprocess.fill);
  OCTAVO_REQUIRE(preprocess.fill == 0 || mode == ResizeMode::kLetterbox,
                 "fill has no meaning for the resize mode ", mode);
  CheckPerChannel("mean", preprocess.mean, shape[0]);
  CheckPerChannel("std", preprocess.std, shape[0]);
  for (const float value : preprocess.std) {
    OCTAVO_REQUIRE(value > 0, "std must be positive, not ", value);
  }
}

std::optional<std::string> ScaleWarning(const Preprocess& preprocess) {
  const auto is_share = [](float x) { return x >= 0 && x <= 1; };
  const auto is_fraction = [](float x) { return x > 0 && x < 1; };
  const auto& [mean, deviation] = std::tie(preprocess.mean, preprocess.std);
  if (!std::ranges::all_of(mean, is_share) || !std::ranges::all_of(deviation, is_share) ||
      (std::ranges::none_of(mean, is_fraction) && std::ranges::none_of(deviation, is_fraction))) {
    return std::nullopt;
  }
  const auto in_levels = [](const std::vector<float>& shares) {
    std::vector<std::string> texts;
    texts.reserve(shares.size());
    for (const float share : shares) texts.push_back(FormatFixed(255.0 * share, 1));
    return Join(texts, ",");
  };
  return Cat(
      "The mean and std look as if they were for pixels from 0 to 1, but pixels here run from 0 to "
      "255. "
      "You may want the mean ",
      in_levels(mean), " and the std ", in_levels(deviation), ".");
}

Tensor DecodeImage(std::string_view bytes, const Preprocess& preprocess) {
  CheckPreprocess(preprocess);
  return Prepared(Decode(bytes, preprocess.exif), preprocess);
}

Tensor PreprocessPixels(const Tensor& pixels, const Preprocess& preprocess) {
  CheckPreprocess(preprocess);
  const Shape& shape = pixels.shape();
  const int64_t depth = pixels.rank() == 3 ? shape[2] : 1;
  OCTAVO_REQUIRE(
      pixels.dtype() == DType::kUInt8 && (pixels.rank() == 2 || pixels.rank() == 3) && depth >= 1 &&
          depth <= 4,
      "an image is uint8 of shape (height, width) or (height, width, 1 to 4 channels), not ",
      pixels.dtype(), ' ', shape);
  Image image({shape[0], shape[1]}, depth < 3 ? 1 : 3);
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    std::copy_n(static_cast<const uint8_t*>(pixels.data()) + i * depth, image.channels(),
                image.row(0) + i * image.channels());
  }
  return Prepared(std::move(image), preprocess);
}

Tensor ReadImage(const std::string& path, const Preprocess& preprocess) {
  CheckPreprocess(preprocess);
  const std::string bytes = ReadFile(path);
  return WithContext(path, [&] { return DecodeImage(bytes, preprocess); });
}

}  // namespace octavo
