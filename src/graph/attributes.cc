#include "graph/attributes.h"

#include <charconv>
#include <cmath>

#include "core/check.h"

namespace octavo {
namespace {

template <class T>
std::errc ReadNumber(std::string_view text, T& value) {
  text = Trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  // Python 2 wrote long integers so.
  if (std::is_integral_v<T> && text.ends_with('L')) text.remove_suffix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

template <class T>
void ParseTuple(std::string_view text, std::vector<T>& values) {
  values.clear();
  std::string_view rest = Trim(text);
  if (rest == "None") return;
  if (rest.starts_with('(') || rest.starts_with('[')) {
    OCTAVO_REQUIRE(rest.ends_with(')') || rest.ends_with(']'), "expected a tuple, got ",
                   Quote(text));
    rest = Trim(rest.substr(1, rest.size() - 2));
  }
  while (!rest.empty()) {
    const size_t comma = rest.find(',');
    ParseAttribute(Trim(rest.substr(0, comma)), values.emplace_back());
    rest = comma == std::string_view::npos ? "" : Trim(rest.substr(comma + 1));
  }
}

template <class T>
std::string FormatTuple(const std::vector<T>& values) {
  std::vector<std::string> items;
  for (const T& value : values) items.push_back(FormatAttribute(value));
  return Cat('(', Join(items), items.size() == 1 ? ",)" : ")");
}

}  // namespace

void ParseAttribute(std::string_view text, int64_t& value) {
  OCTAVO_REQUIRE(ReadNumber(text, value) == std::errc(), "expected an integer, got ", Quote(text));
}

void ParseAttribute(std::string_view text, double& value) {
  OCTAVO_REQUIRE(ReadNumber(text, value) == std::errc(), "expected a number, got ", Quote(text));
}

void ParseAttribute(std::string_view text, float& value) {
  if (ReadNumber(text, value) == std::errc()) return;
  // Python writes doubles, which may lie past float32's range on either side.
  const auto wide = ParseAttribute<double>(text);
  value = std::copysign(std::abs(wide) > 1 ? HUGE_VALF : 0.0F, wide < 0 ? -1.0F : 1.0F);
}

void ParseAttribute(std::string_view text, bool& value) {
  const std::string word = ToLower(Trim(text));
  value = word == "true" || word == "1";
  OCTAVO_REQUIRE(value || word == "false" || word == "0", "expected True or False, got ",
                 Quote(text));
}

void ParseAttribute(std::string_view text, std::string& value) { value = text; }
void ParseAttribute(std::string_view text, DType& value) { value = ParseDType(Trim(text)); }
void ParseAttribute(std::string_view text, Shape& value) { ParseTuple(text, value); }
void ParseAttribute(std::string_view text, std::vector<float>& value) { ParseTuple(text, value); }
void ParseAttribute(std::string_view text, OptionalInts& value) { ParseTuple(text, value); }

std::string FormatAttribute(int64_t value) { return std::to_string(value); }
std::string FormatAttribute(float value) { return FormatNumber(value); }
std::string FormatAttribute(double value) { return FormatNumber(value); }
std::string FormatAttribute(bool value) { return value ? "True" : "False"; }
std::string FormatAttribute(DType value) { return ToString(value); }
std::string FormatAttribute(const Shape& value) { return FormatTuple(value); }
std::string FormatAttribute(const std::vector<float>& value) { return FormatTuple(value); }
std::string FormatAttribute(const OptionalInts& value) { return FormatTuple(value); }

bool IsAnnotation(std::string_view key) {
  return key.size() > 4 && key.starts_with("__") && key.ends_with("__");
}

}  // namespace octavo
