#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "core/check.h"
#include "core/file.h"
#include "data/image/class_names.h"
#include "data/image/image.h"
#include "data/image/image_index.h"
#include "data/text_lines.h"

namespace octavo {
namespace {

namespace fs = std::filesystem;

/// What desktops, archivers and network drives leave among photos.
bool IsStray(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "$RECYCLE.BIN";
}

bool IsImage(const fs::directory_entry& entry) {
  std::error_code ignored;
  // A broken link counts, so that reading it reports it.
  if (entry.is_other(ignored)) return false;
  const std::string path = entry.path().string();
  if (HasImageExtension(path)) return true;
  return Extension(path).empty() && entry.is_regular_file(ignored) &&
         IsImageFile(InputFile(path).Head());
}

struct Listing {
  std::vector<std::string> images;
  std::vector<std::string> folders;
};

Listing List(const std::string& folder) {
  Listing listing;
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  OCTAVO_REQUIRE(!error, folder, ": cannot open: ", error.message());
  for (const fs::directory_entry& entry : entries) {
    if (IsStray(entry.path().filename().string())) continue;
    if (entry.is_directory(error)) {
      listing.folders.push_back(entry.path().string());
    } else if (IsImage(entry)) {
      listing.images.push_back(entry.path().string());
    }
  }
  std::ranges::sort(listing.folders);
  return listing;
}

/// Sorted. `seen` holds the real paths of folders already listed, since links can form a loop.
std::vector<std::string> ListBelow(const std::string& top, std::set<std::string> seen) {
  std::vector<std::string> images;
  for (std::vector<std::string> waiting = {top}; !waiting.empty();) {
    const std::string folder = std::move(waiting.back());
    waiting.pop_back();
    if (!seen.insert(fs::canonical(folder).string()).second) continue;
    const Listing listing = List(folder);
    images.insert(images.end(), listing.images.begin(), listing.images.end());
    waiting.insert(waiting.end(), listing.folders.begin(), listing.folders.end());
  }
  std::ranges::sort(images);
  return images;
}

std::vector<int64_t> LookUpClasses(const std::vector<std::string>& folders,
                                   const std::string& class_file) {
  const auto key = [](std::string_view name) {
    std::string text = ToLower(name);
    std::ranges::replace(text, '_', ' ');
    return text;
  };
  std::map<std::string, std::set<int64_t>> numbers;
  int64_t number = 0;
  for (const auto& [wordnet_id, name] : ReadClassFile(class_file)) {
    // "tench, Tinca tinca" also answers to "tench".
    for (const std::string& alias : {wordnet_id, name, name.substr(0, name.find(','))}) {
      numbers[key(alias)].insert(number);
    }
    ++number;
  }
  std::vector<int64_t> labels;
  for (const std::string& folder : folders) {
    const std::set<int64_t>& found = numbers[key(folder)];
    OCTAVO_REQUIRE(found.size() == 1, class_file, ": ",
                   found.empty() ? "no line names" : "several lines name", " the class folder ",
                   Quote(folder));
    labels.push_back(*found.begin());
  }
  return labels;
}

int64_t NumberOf(const std::string& folder) {
  return ToClassNumber(ParseDecimal(folder).value_or(kNoClass));
}

bool AreNumbers(const std::vector<std::string>& folders) {
  return std::ranges::count(folders, kNoClass, NumberOf) == 0;
}

}  // namespace

ImageFolder ScanImageFolder(const std::string& path, const std::string& class_names) {
  ImageFolder result;
  const Listing top = List(path);
  if (!top.images.empty()) {
    for (std::string& image : ListBelow(path, {})) result.files.push_back({std::move(image)});
    return result;
  }
  std::vector<std::string> names;
  std::vector<std::string> filled;
  std::vector<std::vector<std::string>> images;
  for (const std::string& folder : top.folders) {
    names.push_back(fs::path(folder).filename().string());
    images.push_back(ListBelow(folder, {fs::canonical(path).string()}));
    if (!images.back().empty()) filled.push_back(names.back());
  }
  // Where labels go by order, a folder with no images may be a class that lacks samples, and must
  // keep its place. Where they go by name, it is not needed.
  const bool by_order = class_names.empty() && !AreNumbers(filled);
  result.classes = names;
  if (class_names.empty() && !by_order) {
    std::erase_if(result.classes, [](const auto& name) { return NumberOf(name) == kNoClass; });
  }
  if (!by_order) std::erase_if(images, [](const auto& paths) { return paths.empty(); });
  std::vector<int64_t> labels;
  if (!class_names.empty()) labels = LookUpClasses(filled, class_names);
  for (size_t i = 0; i < images.size(); ++i) {
    if (class_names.empty()) labels.push_back(by_order ? std::ssize(labels) : NumberOf(filled[i]));
    for (std::string& image : images[i]) result.files.push_back({std::move(image), labels[i]});
  }
  OCTAVO_REQUIRE(!result.files.empty(), path, ": the folder holds no JPEG or PNG images");
  return result;
}

}  // namespace octavo
