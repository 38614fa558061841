#include "cli/terminal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace octavo::cli {
namespace {

/// One long name should not push every row apart.
constexpr size_t kMaxColumnWidth = 56;

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

size_t Width(const std::string& text) {
  return text.size() - std::ranges::count_if(text, IsContinuation);
}

/// The length of the printable UTF-8 character that `text` starts with, or 0.
size_t PrintableLength(std::string_view text) {
  const uint8_t lead = text[0];
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const size_t length = std::countl_one(lead);
  const bool whole = lead >= 0xC2 && length <= std::min<size_t>(text.size(), 4) &&
                     std::ranges::all_of(text.substr(1, length - 1), IsContinuation);
  const bool control = whole && lead == 0xC2 && static_cast<uint8_t>(text[1]) < 0xA0;
  return whole && !control ? length : 0;
}

}  // namespace

std::string Printable(const std::string& text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = PrintableLength(rest);
    const uint8_t byte = rest[0];
    result += length > 0 ? std::string(rest.substr(0, length))
                         : std::string{'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string Join(const std::vector<std::string>& pieces, const std::string& separator) {
  std::string text;
  for (size_t i = 0; i < pieces.size(); ++i) text += (i == 0 ? "" : separator) + pieces[i];
  return text;
}

std::string Format(const char* format, double number) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), format, number);
  return text.data();
}

std::string Megabytes(double bytes) { return Format("%.1f MB", bytes / 1e6); }

std::string Plural(int64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void Print(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintLine(const std::string& line) { Print(Printable(line) + "\n"); }

void Complain(const std::string& message) {
  std::fflush(stdout);
  std::fprintf(stderr, "octavo: %s\n", Printable(message).c_str());
}

void PrintTable(const std::vector<std::vector<std::string>>& rows, const std::string& alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(Width(Printable(row[i])), kMaxColumnWidth));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      const std::string padding(widths[i] - std::min(widths[i], Width(cell)), ' ');
      if (widths[i] > 0) line += (alignment[i] == 'r' ? padding + cell : cell + padding) + "  ";
    }
    Print(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
  }
}

}  // namespace octavo::cli
