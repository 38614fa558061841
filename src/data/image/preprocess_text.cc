#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/check.h"
#include "data/image/image.h"
#include "data/image/preprocess.h"

namespace octavo {
namespace {

using Json = nlohmann::json;

/// In the order of ResizeMode.
constexpr std::array<std::string_view, 4> kModeNames = {"crop", "stretch", "letterbox", "none"};

template <class T>
std::string JoinNumbers(const std::vector<T>& numbers, std::string_view separator = ",") {
  std::vector<std::string> pieces;
  for (const T number : numbers) pieces.push_back(Cat(number));
  return Join(pieces, separator);
}

int ReadLength(const Json& value) {
  OCTAVO_REQUIRE(value.is_number_integer() && value >= kUnknownDim && value <= kMaxImageSide,
                 "expected a whole number up to ", kMaxImageSide);
  return value.get<int>();
}

void ReadField(const std::string& key, const Json& value, Preprocess& preprocess) {
  if (key == "shape") {
    preprocess.shape.clear();
    for (const Json& length : value) preprocess.shape.push_back(ReadLength(length));
  } else if (key == "resize") {
    preprocess.resize = ReadLength(value);
  } else if (key == "resize_mode") {
    preprocess.resize_mode = ParseResizeMode(value.get<std::string>());
  } else if (key == "mean") {
    value.get_to(preprocess.mean);
  } else if (key == "std") {
    value.get_to(preprocess.std);
  } else if (key == "bgr") {
    value.get_to(preprocess.bgr);
  } else if (key == "channels_last") {
    value.get_to(preprocess.channels_last);
  } else if (key == "exif") {
    value.get_to(preprocess.exif);
  } else if (key == "interpolation") {
    OCTAVO_REQUIRE(value == "bilinear" || value == "bicubic", "expected bilinear or bicubic");
    preprocess.interpolation =
        value == "bicubic" ? Interpolation::kBicubic : Interpolation::kBilinear;
  } else if (key == "fill") {
    preprocess.fill = ReadLength(value);
  } else {
    Fail("this version of Octavo has no such setting");
  }
}

}  // namespace

std::string ToString(ResizeMode mode) {
  return std::string(kModeNames.at(static_cast<size_t>(mode)));
}

ResizeMode ParseResizeMode(std::string_view name) {
  const auto* known = std::ranges::find(kModeNames, name);
  OCTAVO_REQUIRE(known != kModeNames.end(),
                 "the resize mode must be crop, stretch, letterbox or none, not ", Quote(name));
  return static_cast<ResizeMode>(known - kModeNames.begin());
}

std::string ToJson(const Preprocess& preprocess) {
  const auto flag = [](bool value) { return value ? "true" : "false"; };
  // Written only where they are needed, since an older version refuses a setting that it lacks.
  std::string rarer = preprocess.fill == 0 ? "" : Cat(R"(,"fill":)", preprocess.fill);
  if (preprocess.interpolation == Interpolation::kBicubic) rarer += R"(,"interpolation":"bicubic")";
  return Cat(R"({"shape":[)", JoinNumbers(preprocess.shape), R"(],"resize":)", preprocess.resize,
             R"(,"resize_mode":")", preprocess.resize_mode, R"(","mean":[)",
             JoinNumbers(preprocess.mean), R"(],"std":[)", JoinNumbers(preprocess.std),
             R"(],"bgr":)", flag(preprocess.bgr), R"(,"channels_last":)",
             flag(preprocess.channels_last), R"(,"exif":)", flag(preprocess.exif), rarer, '}');
}

Preprocess PreprocessFromJson(std::string_view json) {
  return WithContext("the saved preprocessing", [&] {
    const Json fields = Json::parse(json, nullptr, false);
    OCTAVO_REQUIRE(fields.is_object(), "expected a JSON object");
    Preprocess preprocess;
    for (const auto& [key, value] : fields.get_ref<const Json::object_t&>()) {
      WithContext(Quote(key), [&] { ReadField(key, value, preprocess); });
    }
    CheckPreprocess(preprocess);
    return preprocess;
  });
}

std::string ToString(const Preprocess& preprocess) {
  const Shape& shape = preprocess.shape;
  const bool grey = !shape.empty() && shape[0] == 1;
  std::vector<std::string> steps = {grey ? "grey" : preprocess.bgr ? "BGR" : "RGB"};
  if (preprocess.resize > 0) steps.push_back(Cat("shorter side ", preprocess.resize));
  if (preprocess.resize_mode != ResizeMode::kNone) {
    steps.push_back(Cat(preprocess.resize_mode, " to ", JoinNumbers(shape, "x")));
  } else if (preprocess.resize == 0) {
    steps.emplace_back("each image at its own size");
  }
  if (preprocess.interpolation == Interpolation::kBicubic) steps.emplace_back("bicubic");
  if (preprocess.fill != 0) steps.push_back(Cat("fill ", preprocess.fill));
  steps.push_back("mean " + JoinNumbers(preprocess.mean));
  steps.push_back("std " + JoinNumbers(preprocess.std));
  if (preprocess.channels_last) steps.emplace_back("channels last");
  if (!preprocess.exif) steps.emplace_back("EXIF ignored");
  return Join(steps, "; ");
}

}  // namespace octavo
