#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/symbol.h"

namespace octavo {

/// A tuple that may hold None, such as the ends of a slice.
using OptionalInts = std::vector<std::optional<int64_t>>;

// Attribute text, in every spelling that MXNet has written and whatever the locale.
void ParseAttribute(std::string_view text, int64_t& value);
void ParseAttribute(std::string_view text, float& value);
void ParseAttribute(std::string_view text, double& value);
void ParseAttribute(std::string_view text, bool& value);
void ParseAttribute(std::string_view text, std::string& value);
void ParseAttribute(std::string_view text, DType& value);
void ParseAttribute(std::string_view text, Shape& value);
void ParseAttribute(std::string_view text, std::vector<float>& value);
void ParseAttribute(std::string_view text, OptionalInts& value);

template <class T>
void ParseAttribute(std::string_view text, std::optional<T>& value) {
  if (text == "None") {
    value.reset();
  } else {
    ParseAttribute(text, value.emplace());
  }
}

template <class T>
T ParseAttribute(std::string_view text) {
  T value{};
  ParseAttribute(text, value);
  return value;
}

/// For an operator whose parameters have no header.
template <class T>
T AttributeOr(const Attributes& attributes, const std::string& key, const T& fallback) {
  const auto found = attributes.find(key);
  return found == attributes.end() ? fallback : ParseAttribute<T>(found->second);
}

// Text that ParseAttribute reads back exactly, and that MXNet accepts.
std::string FormatAttribute(int64_t value);
inline std::string FormatAttribute(int value) { return FormatAttribute(int64_t{value}); }
std::string FormatAttribute(float value);
std::string FormatAttribute(double value);
std::string FormatAttribute(bool value);
inline std::string FormatAttribute(const std::string& value) { return value; }
std::string FormatAttribute(const char* value) = delete;  // It would be taken for a bool.
std::string FormatAttribute(DType value);
std::string FormatAttribute(const Shape& value);
std::string FormatAttribute(const std::vector<float>& value);
std::string FormatAttribute(const OptionalInts& value);

template <class T>
std::string FormatAttribute(const std::optional<T>& value) {
  return value ? FormatAttribute(*value) : "None";
}

/// A key shaped `__x__`, which every operator accepts and ignores.
bool IsAnnotation(std::string_view key);

}  // namespace octavo
