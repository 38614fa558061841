#include "data/text_lines.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "core/check.h"

namespace octavo {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Windows-1252 from 0x80 to 0x9F. Elsewhere its bytes are code points.
constexpr std::u16string_view kWindowsLetters = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";

void AppendUtf8(std::string& text, uint32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? point : 0xFF80U >> more | point >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3F));
}

bool IsUtf8(std::string_view bytes) {
  int owed = 0;
  for (const uint8_t byte : bytes) {
    const int ones = std::countl_one(byte);
    if ((ones == 1) != (owed > 0) || ones > 4) return false;
    owed = ones > 1 ? ones - 1 : owed - ones;
  }
  return owed == 0;
}

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    OCTAVO_REQUIRE(at + 1 < bytes.size(), "the UTF-16 text is cut short");
    const uint8_t first = bytes[at];
    const uint8_t second = bytes[at + 1];
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    const bool starts_pair = (point & 0xFC00) == 0xD800;
    if (starts_pair) point = 0x10000 + ((point & 0x3FF) << 10 | (unit(at += 2) & 0x3FF));
    AppendUtf8(text, point);
  }
  return text;
}

std::string ToUtf8(std::string_view bytes) {
  const size_t first_zero = bytes.find('\0');
  if (bytes.starts_with("\xFF\xFE") || first_zero == 1) return FromUtf16(bytes, false);
  if (bytes.starts_with("\xFE\xFF") || first_zero == 0) return FromUtf16(bytes, true);
  if (IsUtf8(bytes)) return std::string(bytes);
  std::string text;
  for (const uint8_t byte : bytes) {
    AppendUtf8(text, byte >= 0x80 && byte < 0xA0 ? kWindowsLetters[byte - 0x80] : byte);
  }
  return text;
}

}  // namespace

std::vector<std::string> SplitLines(std::string_view bytes) {
  const std::string text = ToUtf8(bytes);
  OCTAVO_REQUIRE(text.find('\0') == std::string::npos, "this is not a text file");
  std::string_view rest = text;
  if (rest.ends_with('\x1A')) rest.remove_suffix(1);  // DOS's end of file.
  std::vector<std::string> lines;
  while (!rest.empty()) {
    // On any line, since files get joined.
    while (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
    const size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(end);
    // Windows doubles the CR when a program writes CRLF in text mode.
    const size_t line_end = rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : 1;
    rest.remove_prefix(std::min(line_end, rest.size()));
  }
  return lines;
}

std::vector<std::string> SplitFields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  bool started = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quoted && line.substr(at).starts_with("\"\"")) {
      fields.back() += line[at++];
    } else if (letter == '"' && (quoted || !started)) {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      fields.emplace_back();
      started = false;
    } else {
      fields.back() += letter;
      started |= letter != ' ';
    }
  }
  for (std::string& field : fields) field = std::string(Trim(field));
  return fields;
}

std::optional<double> ParseDecimal(std::string_view text) {
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  std::ranges::replace(digits, ',', '.');
  const char* const last = digits.data() + digits.size();
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  if (error != std::errc() || end != last || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace octavo
