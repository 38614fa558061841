#include "data/image/class_names.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/check.h"
#include "core/file.h"
#include "data/image/image_index.h"
#include "data/text_lines.h"
#include "octavo/image_set.h"

namespace octavo {
namespace {

constexpr std::string_view kSeparators = " \t,;:|";
constexpr std::string_view kPunctuation = " \t,;:|\"";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr size_t kWordNetIdLength = 9;

/// Words that head a column. Few enough that no list of classes starts with one.
constexpr std::array<std::string_view, 12> kHeadings = {
    "label", "labels", "class",  "classes", "name",     "names",
    "id",    "index",  "synset", "wnid",    "category", "description"};

std::string_view Strip(std::string_view text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

bool IsDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool IsHeader(std::string_view line) {
  std::string words = ToLower(line);
  std::ranges::replace_if(
      words, [](char c) { return c == '_' || kPunctuation.find(c) != kPunctuation.npos; }, ' ');
  return std::ranges::all_of(SplitFields(words, ' '), [](const std::string& word) {
    return word.empty() || std::ranges::find(kHeadings, word) != kHeadings.end();
  });
}

/// A line's first word, and the rest.
std::pair<std::string_view, std::string_view> SplitFirst(std::string_view line) {
  const size_t end = std::min(line.find_first_of(kSeparators), line.size());
  return {Strip(line.substr(0, end), "\""), Strip(line.substr(end), kSeparators)};
}

bool IsWordNetId(std::string_view word) {
  return word.size() == kWordNetIdLength && word[0] == 'n' && IsDigits(word.substr(1));
}

bool IsNumbered(std::string_view line) {
  const auto [first, rest] = SplitFirst(line);
  return ParseDecimal(first) && !rest.empty();
}

/// Unlike a space, another separator after a number says that it is no part of the name.
bool HasNumberColumn(std::string_view line) {
  return IsNumbered(line) && line[line.find_first_of(kSeparators)] != ' ';
}

ClassName ParseName(std::string_view line) {
  const auto [first, rest] = SplitFirst(line);
  if (!IsWordNetId(first)) return {.name = std::string(Strip(line, kPunctuation))};
  return {std::string(first), std::string(rest.empty() ? first : Strip(rest, kPunctuation))};
}

/// Drops a header, and a title above lines that all have a WordNet id.
void DropHeadings(std::vector<std::string_view>& lines) {
  const auto has_id = [](std::string_view line) { return IsWordNetId(SplitFirst(line).first); };
  const auto first = std::ranges::find_if(lines, has_id);
  // Models from TensorFlow have a class before those of ImageNet.
  const std::string opening = ToLower(lines[0]);
  const bool extra_class = opening == "dummy" || opening.find("background") != std::string::npos;
  if (first != lines.end() && std::all_of(first, lines.end(), has_id) && !extra_class) {
    lines.erase(lines.begin(), first);
  } else if (lines.size() > 1 && IsHeader(lines[0])) {
    lines.erase(lines.begin());
  }
}

/// nullopt unless the numbers below any title are 0 to n - 1 in some order: "1 euro" may be just a
/// name.
std::optional<std::vector<ClassName>> ParseNumbered(std::span<const std::string_view> lines) {
  while (!lines.empty() && !IsNumbered(lines.front())) lines = lines.subspan(1);
  if (lines.size() < 2) return std::nullopt;
  std::vector<std::optional<ClassName>> slots(lines.size());
  for (const std::string_view line : lines) {
    if (!IsNumbered(line)) return std::nullopt;
    const auto [first, rest] = SplitFirst(line);
    const int64_t number = ToClassNumber(*ParseDecimal(first));
    if (number == kNoClass || number >= std::ssize(slots)) return std::nullopt;
    auto& slot = slots[number];
    if (slot) return std::nullopt;
    slot = ParseName(rest);
  }
  std::vector<ClassName> classes;
  for (auto& slot : slots) classes.push_back(std::move(*slot));
  return classes;
}

}  // namespace

std::vector<ClassName> ParseClassNames(std::string_view bytes) {
  RefuseFailedDownload(bytes, "a list of class names");
  std::vector<std::string> text = SplitLines(bytes);
  std::vector<std::string_view> lines;
  for (std::string& line : text) {
    for (size_t at = 0; (at = line.find(kNoBreakSpace, at)) != line.npos;) {
      line.replace(at, kNoBreakSpace.size(), " ");
    }
    const std::string_view content = Strip(line, kSeparators);
    if (!Strip(content, kPunctuation).empty() && !content.starts_with("# "))
      lines.push_back(content);
  }
  OCTAVO_REQUIRE(!lines.empty(), "the file names no classes");
  OCTAVO_REQUIRE(!lines[0].starts_with('{') && !lines[0].starts_with("[\"") && lines[0] != "[",
                 "expected one class name a line, not JSON");
  DropHeadings(lines);
  if (auto classes = ParseNumbered(lines)) return *std::move(classes);
  OCTAVO_REQUIRE(2 * std::ranges::count_if(lines, HasNumberColumn) <= std::ssize(lines),
                 "the classes must be numbered from 0 to ", lines.size() - 1, ", one a line");
  std::vector<ClassName> classes;
  for (const std::string_view line : lines) classes.push_back(ParseName(line));
  return classes;
}

std::vector<ClassName> ReadClassFile(const std::string& path) {
  const std::string bytes = ReadFile(path);
  return WithContext(path, [&] { return ParseClassNames(bytes); });
}

std::vector<std::string> ReadClassNames(const std::string& path) {
  std::vector<std::string> names;
  for (ClassName& entry : ReadClassFile(path)) names.push_back(std::move(entry.name));
  return names;
}

}  // namespace octavo
