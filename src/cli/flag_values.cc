#include "cli/flag_values.h"

#include <charconv>
#include <cmath>
#include <limits>

namespace octavo::cli {
namespace {

std::vector<std::string> SplitList(const std::string& text, std::string_view separators) {
  std::vector<std::string> pieces(1);
  for (const char letter : text) {
    if (separators.find(letter) == std::string_view::npos) {
      pieces.back() += letter;
    } else if (!pieces.back().empty()) {
      pieces.emplace_back();
    }
  }
  if (pieces.size() > 1 && pieces.back().empty()) pieces.pop_back();
  return pieces;
}

}  // namespace

double ParseNumber(const std::string& text) {
  double number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last ||
      !(std::abs(number) <= std::numeric_limits<float>::max())) {
    throw Error("expected a number, not '" + text + "'");
  }
  return number;
}

int64_t ParseCount(const std::string& text, int64_t least, int64_t most) {
  const double number = ParseNumber(text);
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most)) {
    throw Error("expected a whole number from " + std::to_string(least) + " to " +
                std::to_string(most) + ", not " + text);
  }
  return static_cast<int64_t>(number);
}

double ParseShare(const std::string& text) {
  const double share =
      text.ends_with('%') ? ParseNumber(text.substr(0, text.size() - 1)) / 100 : ParseNumber(text);
  if (share < 0 || share > 1) {
    throw Error("expected a share from 0 to 1, such as 0.99 or 99%, not " + text);
  }
  return share;
}

std::vector<float> ParseNumbers(const std::string& text) {
  std::vector<float> numbers;
  for (const std::string& piece : SplitList(text, ", ()[]")) {
    numbers.push_back(static_cast<float>(ParseNumber(piece)));
  }
  return numbers;
}

Shape ParseOpenShape(const std::string& text) {
  Shape shape;
  for (const std::string& piece : SplitList(text, ",x ()[]")) {
    shape.push_back(piece == "N" ? kUnknownDim : ParseCount(piece, 1));
  }
  return shape;
}

Shape ParseShape(const std::string& text) {
  Shape shape;
  for (const std::string& piece : SplitList(text, ",x ()[]")) shape.push_back(ParseCount(piece, 1));
  return shape;
}

std::pair<std::string, std::string> SplitName(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) return {"", text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace octavo::cli
