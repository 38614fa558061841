#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace octavo {

/// The lines of a text file as UTF-8, however an editor saved it: UTF-8, UTF-16 or Windows-1252,
/// with or without a byte order mark, and with any kind of line end.
std::vector<std::string> SplitLines(std::string_view bytes);

/// The fields of a table's row, trimmed and without their quotes.
std::vector<std::string> SplitFields(std::string_view line, char separator);

/// A finite number, with a decimal point or a decimal comma.
std::optional<double> ParseDecimal(std::string_view text);

}  // namespace octavo
