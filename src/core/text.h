#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "octavo/tensor.h"

namespace octavo {

/// The shortest text that reads back bit for bit, whatever the locale.
std::string FormatNumber(float value);
std::string FormatNumber(double value);
std::string FormatFixed(double value, int decimals);

template <class T>
void AppendText(std::string& text, const T& piece) {
  if constexpr (std::is_same_v<T, char> || std::is_convertible_v<const T&, std::string_view>) {
    text += piece;
  } else if constexpr (std::is_floating_point_v<T>) {
    text += FormatNumber(piece);
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(piece);
  } else {
    text += ToString(piece);
  }
}

/// Joins strings, numbers, shapes and types.
template <class... Pieces>
std::string Cat(const Pieces&... pieces) {
  std::string text;
  (AppendText(text, pieces), ...);
  return text;
}

std::string Join(std::span<const std::string> pieces, std::string_view separator = ", ");
std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);

/// Escapes control characters and invalid UTF-8, so that a name from a file cannot steer a
/// terminal.
std::string Printable(std::string_view text);
/// 'name', printable and cut to a length that suits a message.
std::string Quote(std::string_view name);
/// "; did you mean 'conv1'?" for the nearest candidate, or nothing if there is none.
std::string Suggestion(std::string_view name, std::span<const std::string> candidates);
/// `*` matches any run of characters, `?` one, and `[a-c]` one of a set.
bool MatchesGlob(std::string_view pattern, std::string_view name);

}  // namespace octavo
