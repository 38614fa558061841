#include "evaluation/tasks/annotations.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/check.h"
#include "core/file.h"
#include "data/text_lines.h"

namespace octavo {
namespace {

std::string KeyOfImage(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return ToLower(std::filesystem::path(path).stem().string());
}

std::vector<double> NumbersOfLine(std::string line) {
  std::ranges::replace_if(line, [](char c) { return c == '\t' || c == ';'; }, ' ');
  line = std::string(Trim(line));
  const bool has_spaces = line.find(' ') != std::string::npos;
  std::vector<double> numbers;
  for (std::string field : SplitFields(line, has_spaces ? ' ' : ',')) {
    if (field.ends_with(',')) field.pop_back();
    if (field.empty()) continue;
    const std::optional<double> number = ParseDecimal(field);
    OCTAVO_REQUIRE(number, Quote(field), " is no number");
    numbers.push_back(*number);
  }
  return numbers;
}

/// "class x y width height" with the box's centre, or the class and the corners of a polygon.
Detection ParseYoloBox(const std::vector<double>& numbers, Size size) {
  OCTAVO_REQUIRE(numbers.size() >= 5 && numbers.size() % 2 == 1 && numbers[0] >= 0 &&
                     numbers[0] < 1e9 && numbers[0] == std::floor(numbers[0]),
                 "expected a class and then x, y, width and height");
  std::vector<double> xs;
  std::vector<double> ys;
  for (size_t i = 1; i < numbers.size(); ++i) {
    OCTAVO_REQUIRE(std::abs(numbers[i]) <= 2, numbers[i],
                   " is no share of the image's side, from 0 to 1");
    (i % 2 == 1 ? xs : ys)
        .push_back(numbers[i] * static_cast<double>(i % 2 == 1 ? size.width : size.height));
  }
  for (std::vector<double>* ends : {&xs, &ys}) {
    if (ends->size() == 2) *ends = {(*ends)[0] - (*ends)[1] / 2, (*ends)[0] + (*ends)[1] / 2};
  }
  return {static_cast<float>(std::ranges::min(xs)), static_cast<float>(std::ranges::min(ys)),
          static_cast<float>(std::ranges::max(xs)), static_cast<float>(std::ranges::max(ys)),
          static_cast<int64_t>(numbers[0])};
}

Detections ReadYoloBoxes(const std::string& path, Size size) {
  const std::vector<std::string> lines = SplitLines(ReadFile(path));
  Detections boxes;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (Trim(lines[i]).empty() || Trim(lines[i]).starts_with('#')) continue;
    boxes.push_back(WithContext(Cat(Printable(path), ", line ", i + 1),
                                [&] { return ParseYoloBox(NumbersOfLine(lines[i]), size); }));
  }
  return boxes;
}

}  // namespace

Annotations::Annotations(std::string path) : path_(std::move(path)), is_coco_(!IsFolder(path_)) {
  if (is_coco_) {
    ReadCoco();
    return;
  }
  WithContext(Printable(path_), [&] {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      const std::string file = entry.path().string();
      files_.emplace(KeyOfImage(file) + Extension(file), file);
    }
  });
}

void Annotations::ReadCoco() {
  const std::string text = ReadFile(path_);
  WithContext(Printable(path_) + ": cannot read it as COCO's JSON", [&] {
    // The outlines are most of a file, and of no use here.
    const auto is_needed = [](int /*depth*/, auto event, const nlohmann::json& parsed) {
      return event != nlohmann::json::parse_event_t::key || parsed != "segmentation";
    };
    const nlohmann::json coco = nlohmann::json::parse(text, is_needed);
    std::map<std::string, Detections> by_id;
    for (const nlohmann::json& entry : coco.at("annotations")) {
      const auto [x, y, width, height] = entry.at("bbox").get<std::array<float, 4>>();
      const nlohmann::json crowd = entry.value("iscrowd", nlohmann::json(0));
      by_id[entry.at("image_id").dump()].push_back({x, y, x + width, y + height,
                                                    entry.at("category_id").get<int64_t>(), 1,
                                                    crowd == 1 || crowd == true});
    }
    for (const nlohmann::json& image : coco.at("images")) {
      const auto [entry, is_new] = coco_boxes_.emplace(
          KeyOfImage(image.at("file_name").get<std::string>()), by_id[image.at("id").dump()]);
      if (!is_new) entry->second.reset();
    }
    for (const nlohmann::json& category : coco.at("categories")) {
      categories_.push_back(category.at("id").get<int64_t>());
    }
    std::ranges::sort(categories_);
  });
}

std::optional<std::string> Annotations::FileOf(const std::string& image,
                                               const std::string& extension) const {
  const std::string key = KeyOfImage(image) + extension;
  OCTAVO_REQUIRE(files_.count(key) <= 1, Printable(path_), ": several files are named ",
                 Quote(key));
  return files_.contains(key) ? std::optional(files_.find(key)->second) : std::nullopt;
}

Detections Annotations::BoxesOf(const std::string& image, Size size) const {
  if (!is_coco_) {
    const std::optional<std::string> file = FileOf(image, ".txt");
    return file ? ReadYoloBoxes(*file, size) : Detections();
  }
  const auto found = coco_boxes_.find(KeyOfImage(image));
  OCTAVO_REQUIRE(found != coco_boxes_.end(), Printable(path_), ": it does not list the image ",
                 Printable(image));
  OCTAVO_REQUIRE(found->second, Printable(path_), ": it lists several images named ",
                 Quote(found->first));
  return *found->second;
}

Image Annotations::MaskOf(const std::string& image) const {
  OCTAVO_REQUIRE(!is_coco_, Printable(path_),
                 ": the model is a segmenter, which needs a folder of PNG masks");
  const std::optional<std::string> file = FileOf(image, ".png");
  OCTAVO_REQUIRE(file, Printable(path_), ": it holds no mask ", Quote(KeyOfImage(image) + ".png"));
  const std::string bytes = ReadFile(*file);
  return WithContext(Printable(*file), [&] { return DecodeClassPng(bytes); });
}

}  // namespace octavo
