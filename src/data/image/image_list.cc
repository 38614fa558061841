#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/check.h"
#include "core/file.h"
#include "data/image/image.h"
#include "data/image/image_index.h"
#include "data/text_lines.h"

namespace octavo {
namespace {

using Fields = std::vector<std::string>;

constexpr std::string_view kBlanks = " \t";
constexpr std::array<std::string_view, 6> kLabelHeadings = {"label",    "labels", "class",
                                                            "class_id", "target", "category"};

constexpr std::array<std::string_view, 6> kPathHeadings = {"path", "file", "image",
                                                           "img",  "name", "photo"};

bool IsNumber(const std::string& field) { return ParseDecimal(field).has_value(); }

std::string Unquote(std::string_view text) { return SplitFields(text, '\n').front(); }

/// A path may hold spaces, so only "index label path", "path label" and "path" can be told apart.
Fields SplitAtBlanks(std::string_view line) {
  Fields fields;
  std::string_view rest = line;
  for (size_t end = 0; fields.size() < 2 && (end = rest.find_first_of(kBlanks)) != rest.npos;) {
    fields.push_back(Unquote(rest.substr(0, end)));
    rest = Trim(rest.substr(end));
  }
  if (fields.size() == 2 && std::ranges::all_of(fields, IsNumber)) {
    fields.push_back(Unquote(rest));
    return fields;
  }
  const size_t last = line.find_last_of(kBlanks);
  if (last != line.npos && IsNumber(Unquote(line.substr(last)))) {
    return {Unquote(line.substr(0, last)), Unquote(line.substr(last))};
  }
  return {Unquote(line)};
}

struct Row {
  Fields fields;
  char separator = ' ';
};

/// Splits at the first separator that sets a number or an image's name apart.
Row SplitRow(std::string_view line) {
  for (const char separator : {'\t', ';', '|', ','}) {
    Fields fields = SplitFields(line, separator);
    if (fields.size() == 1) continue;
    if (std::ranges::any_of(fields, IsNumber) ||
        std::any_of(fields.begin(), fields.end() - 1, HasImageExtension)) {
      while (fields.back().empty()) fields.pop_back();
      return {std::move(fields), separator};
    }
  }
  return {SplitAtBlanks(Trim(line))};
}

std::optional<size_t> FindPath(const Fields& fields) {
  const auto image = std::ranges::find_if(fields, HasImageExtension);
  if (image != fields.end()) return image - fields.begin();
  const bool in_mxnet_form = fields.size() >= 3 && !IsNumber(fields.back()) &&
                             std::all_of(fields.begin(), fields.end() - 1, IsNumber);
  return in_mxnet_form ? std::optional(fields.size() - 1) : std::nullopt;
}

/// A title may hold the word "label" too, so a header must also head the column of the paths.
std::optional<size_t> FindLabelHeading(std::string_view header, char separator, size_t path) {
  Fields headings = SplitFields(ToLower(header), separator);
  if (separator == ' ') std::erase(headings, "");
  const auto heads_paths = [&](std::string_view word) {
    return headings[path].find(word) != std::string::npos;
  };
  if (path >= headings.size() || std::ranges::none_of(kPathHeadings, heads_paths))
    return std::nullopt;
  const auto label = std::ranges::find_first_of(headings, kLabelHeadings);
  return label != headings.end() ? std::optional<size_t>(label - headings.begin()) : std::nullopt;
}

/// The label's text, or nullopt if the row has none.
std::optional<std::string> FindLabel(const Row& row, size_t path, std::string_view header) {
  const Fields& fields = row.fields;
  if (const auto column = FindLabelHeading(header, row.separator, path)) {
    return *column < fields.size() ? fields[*column] : "";
  }
  // Spreadsheets leave empty columns at the left, and tabs get doubled to line things up.
  Fields before(fields.begin(), fields.begin() + path);
  const bool has_gap = std::erase(before, "") > 0;
  OCTAVO_REQUIRE(before.size() != 1,
                 has_gap ? "the index or the label is missing"
                         : "one value before the path could be an index or a label",
                 "; write 'index label path' or 'path label', or add a header");
  if (!before.empty()) return before[1];
  const auto numbers = std::count_if(fields.begin() + path, fields.end(), IsNumber);
  OCTAVO_REQUIRE(numbers <= 1, "any of ", numbers,
                 " numbers after the path could be the label; add a header that names one 'label'");
  if (path + 1 == fields.size()) return std::nullopt;
  return numbers == 1 ? *std::find_if(fields.begin() + path, fields.end(), IsNumber)
                      : fields.back();
}

int64_t ParseLabel(const std::string& text) {
  OCTAVO_REQUIRE(!text.empty(), "the label is missing");
  const std::optional<double> label = ParseDecimal(text);
  OCTAVO_REQUIRE(label, "the label ", Quote(text), " is not a number");
  const size_t comma = text.find(',');
  OCTAVO_REQUIRE(comma == text.npos || comma + 4 != text.size() || text[0] == '0',
                 "the comma in the label ", Quote(text),
                 " could mark decimals or thousands; write a whole number");
  return ToClassNumber(*label);
}

class ListParser {
 public:
  void Add(std::string_view line) {
    if (line.find_first_not_of(" \t,;|\"") == line.npos) return;
    if (Trim(line).starts_with('#') || line == header_) return;
    const Row row = SplitRow(line);
    const std::optional<size_t> path = FindPath(row.fields);
    if (!path) {
      OCTAVO_REQUIRE(files_.empty(), Quote(line), " names no image");
      header_ = line;
      return;
    }
    const std::optional<std::string> label = FindLabel(row, *path, header_);
    if (files_.empty()) labelled_ = label.has_value();
    OCTAVO_REQUIRE(label.has_value() == labelled_, "this line has ", label ? "a" : "no",
                   " label, unlike those above it");
    files_.push_back({row.fields[*path], label ? ParseLabel(*label) : kNoClass});
    std::ranges::replace(files_.back().path, '\\', '/');
  }

  std::vector<ImageFile> Finish() {
    OCTAVO_REQUIRE(
        !files_.empty(),
        "the list names no images; a line is 'index label path', 'path label' or 'path'");
    return std::move(files_);
  }

 private:
  /// The last line above the first image.
  std::string header_;
  bool labelled_ = false;
  std::vector<ImageFile> files_;
};

}  // namespace

int64_t ToClassNumber(double label) {
  const bool whole = label >= 0 && label <= INT32_MAX && label == std::floor(label);
  return whole ? static_cast<int64_t>(label) : kNoClass;
}

std::vector<ImageFile> ParseImageList(std::string_view bytes) {
  RefuseFailedDownload(bytes, "a list of images");
  ListParser parser;
  int64_t number = 0;
  for (const std::string& line : SplitLines(bytes)) {
    WithContext(Cat("line ", ++number), [&] { parser.Add(line); });
  }
  return parser.Finish();
}

}  // namespace octavo
