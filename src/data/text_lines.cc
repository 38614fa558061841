#include "data/text_lines.h"

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>

#include "core/check.h"

namespace octavo {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// nullopt if the bytes are no text in that encoding. With `lenient`, such bytes are left out.
std::optional<std::string> Transcode(std::string_view bytes, const char* encoding, bool lenient) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(
      iconv_open(lenient ? "UTF-8//IGNORE" : "UTF-8", encoding), iconv_close);
  // No byte of these encodings becomes more than three.
  std::string text(3 * bytes.size(), '\0');
  char* input =
      const_cast<char*>(bytes.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  char* output = text.data();
  size_t input_left = bytes.size();
  size_t output_left = text.size();
  iconv(converter.get(), &input, &input_left, &output, &output_left);
  if (input_left > 0) return std::nullopt;
  text.resize(text.size() - output_left);
  return text;
}

std::string ToUtf8(std::string_view bytes) {
  const size_t first_zero = bytes.find('\0');
  const bool little_endian = bytes.starts_with("\xFF\xFE") || first_zero == 1;
  if (little_endian || bytes.starts_with("\xFE\xFF") || first_zero == 0) {
    std::optional<std::string> text =
        Transcode(bytes, little_endian ? "UTF-16LE" : "UTF-16BE", true);
    if (!text) Fail("the UTF-16 text is cut short");
    return std::move(*text);
  }
  std::optional<std::string> text = Transcode(bytes, "UTF-8", false);
  return text ? std::move(*text) : Transcode(bytes, "CP1252", true).value_or("");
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
